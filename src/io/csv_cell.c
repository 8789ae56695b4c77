#include "io/csv_cell.h"

#include "io/number.h"

#include <math.h>
#include <string.h>
#include <utf8proc.h>

static const char marks[OL_DECIMAL_MARKS] = {'.', ','};

static const char *const missing_words[] = {"NA",   "na",   "N/A",  "n/a", "#N/A", "<NA>",
                                            "NULL", "null", "Null", "?",   NULL};

ol_cell ol_cell_trim(ol_cell cell) {
  while (cell.length && ol_is_blank(*cell.text))
    cell = (ol_cell){cell.text + 1, cell.length - 1};
  /* Exports of fixed width may pad with NUL. */
  while (cell.length && (ol_is_blank(cell.text[cell.length - 1]) || !cell.text[cell.length - 1]))
    cell.length--;
  return cell;
}

/* Takes the first character off. A byte that is not UTF-8 counts as a letter. */
static int32_t take_character(ol_cell *cell) {
  int32_t point;
  utf8proc_ssize_t size =
      utf8proc_iterate((const uint8_t *)cell->text, (utf8proc_ssize_t)cell->length, &point);
  size_t used = size > 0 ? (size_t)size : 1;
  *cell = (ol_cell){cell->text + used, cell->length - used};
  return size > 0 ? point : 'a';
}

/* `ascii` is the test for ASCII, which is most text and needs no tables. */
static inline bool has_category(ol_cell cell, bool ascii(char), utf8proc_category_t first,
                                utf8proc_category_t last) {
  for (; cell.length && (unsigned char)*cell.text < 0x80; cell.text++, cell.length--)
    if (ascii(*cell.text))
      return true;
  while (cell.length) {
    utf8proc_category_t category = utf8proc_category(take_character(&cell));
    if (category >= first && category <= last)
      return true;
  }
  return false;
}

static bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

bool ol_cell_has_letter(ol_cell cell) {
  return has_category(cell, is_letter, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO);
}

static bool has_digit(ol_cell cell) {
  return has_category(cell, ol_is_digit, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_ND);
}

bool ol_cell_is_garbled(ol_cell cell) {
  bool is_error =
      cell.length > 2 && cell.text[0] == '#' && strchr("!?#", cell.text[cell.length - 1]);
  return is_error || (!ol_cell_has_letter(cell) && has_digit(cell));
}

static bool is_one_of(ol_cell cell, const char *const *words) {
  for (; words && *words; words++)
    if (strlen(*words) == cell.length && memcmp(*words, cell.text, cell.length) == 0)
      return true;
  return false;
}

static bool accept(const char **at, const char *token) {
  size_t length = strlen(token);
  if (strncmp(*at, token, length) != 0)
    return false;
  *at += length;
  return true;
}

static bool accept_space(const char **at) {
  return accept(at, " ") || accept(at, "\u00A0") || accept(at, "\u202F");
}

static bool accept_minus(const char **at) { return accept(at, "-") || accept(at, "\u2212"); }

/* Gives a currency or percent sign, or 0. */
static int32_t accept_unit(const char **at) {
  ol_cell rest = {*at, strlen(*at)};
  int32_t point = rest.length ? take_character(&rest) : 0;
  if (point != '%' && utf8proc_category(point) != UTF8PROC_CATEGORY_SC)
    return 0;
  *at = rest.text;
  return point;
}

static size_t copy_digits(const char **from, char **to) {
  size_t count = 0;
  for (; ol_is_digit(**from); count++)
    *(*to)++ = *(*from)++;
  return count;
}

/* Copies the digits before the decimal mark. False if their groups are not thousands. */
static bool copy_whole_part(const char **at, char **to, char other_mark, bool *grouped) {
  bool leading_zero = **at == '0';
  size_t leading = copy_digits(at, to);
  while (leading >= 1 && leading <= 3 && !leading_zero) {
    const char *group = *at;
    if (*group == other_mark || *group == '\'')
      group++;
    else if (!accept_space(&group) || !ol_is_digit(*group))
      break;
    *grouped |= **at == other_mark;
    *at = group;
    if (copy_digits(at, to) != 3)
      return false;
  }
  return **at != other_mark;
}

/* Reads the cell as people and spreadsheets write numbers with this mark: "-1 234,5", "$12", "5%"
 */
static void read_with_mark(ol_cell cell, ol_decimal_mark mark, ol_cell_meaning *meaning) {
  char copy[80], plain[sizeof copy + sizeof "e-2"], *to = plain;
  if (cell.length >= sizeof copy || memchr(cell.text, '\0', cell.length))
    return;
  memcpy(copy, cell.text, cell.length);
  copy[cell.length] = '\0';
  const char *at = copy;
  bool negative = accept_minus(&at), grouped = false;
  int32_t unit = accept_unit(&at);
  if (unit)
    accept_space(&at);
  if (negative || accept_minus(&at))
    *to++ = '-';
  else
    accept(&at, "+");
  if (!copy_whole_part(&at, &to, marks[!mark], &grouped))
    return;
  if (*at == marks[mark]) {
    *to++ = '.';
    at++;
  }
  copy_digits(&at, &to);
  while (*at && strchr("eE+-0123456789", *at))
    *to++ = *at++;
  accept_space(&at);
  unit = unit ? unit : accept_unit(&at);
  to = stpcpy(to, unit == '%' ? "e-2" : "");
  if (*at || ol_parse_real(plain, &meaning->value[mark]) != to)
    return;
  meaning->valid[mark] = true;
  meaning->grouped[mark] = grouped;
  meaning->unit = unit;
}

ol_cell_meaning ol_cell_read(ol_cell cell, const char *const *missing) {
  ol_cell_meaning meaning = {.kind = OL_CELL_MISSING};
  cell = ol_cell_trim(cell);
  if (cell.length == 0 || is_one_of(cell, missing))
    return meaning;
  double value;
  if (ol_parse_real(cell.text, &value) == cell.text + cell.length) {
    if (isnan(value))
      return meaning;
    /* The usual case, in a form that the compiler builds in place. */
    if (cell.length <= 4 || cell.text[cell.length - 4] != '.')
      return (ol_cell_meaning){.kind = OL_CELL_NUMBER,
                               .valid = {true, !memchr(cell.text, '.', cell.length)},
                               .value = {value, value}};
    meaning.valid[OL_DECIMAL_POINT] = true;
    meaning.value[OL_DECIMAL_POINT] = value;
    read_with_mark(cell, OL_DECIMAL_COMMA, &meaning);
  } else if (is_one_of(cell, missing_words)) {
    return meaning;
  } else if (!is_letter(*cell.text) && has_digit(cell)) {
    read_with_mark(cell, OL_DECIMAL_POINT, &meaning);
    read_with_mark(cell, OL_DECIMAL_COMMA, &meaning);
  }
  bool is_number = meaning.valid[OL_DECIMAL_POINT] || meaning.valid[OL_DECIMAL_COMMA];
  meaning.kind = is_number ? OL_CELL_NUMBER : OL_CELL_TEXT;
  return meaning;
}
