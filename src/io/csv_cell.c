#include "io/csv_cell.h"

#include "io/number.h"

#include <math.h>
#include <string.h>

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

bool ol_cell_has_letter(ol_cell cell) {
  for (size_t i = 0; i < cell.length; i++) {
    unsigned char c = (unsigned char)cell.text[i];
    if (c >= 0x80 || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'))
      return true;
  }
  return false;
}

bool ol_cell_has_digit(ol_cell cell) {
  for (size_t i = 0; i < cell.length; i++)
    if (ol_is_digit(cell.text[i]))
      return true;
  return false;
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

static bool accept_thousands_gap(const char **at) {
  return accept(at, " ") || accept(at, "'") || accept(at, "\u00A0") || accept(at, "\u202F");
}

static size_t copy_digits(const char **from, char **to) {
  size_t count = 0;
  for (; ol_is_digit(**from); count++)
    *(*to)++ = *(*from)++;
  return count;
}

/* Reads the cell as people write numbers with this mark: "-1 234,5". */
static void read_with_mark(ol_cell cell, ol_decimal_mark mark, ol_cell_meaning *meaning) {
  char copy[80], plain[sizeof copy], *to = plain;
  if (cell.length >= sizeof copy)
    return;
  memcpy(copy, cell.text, cell.length);
  copy[cell.length] = '\0';
  const char *at = copy, other_mark[] = {marks[!mark], '\0'};
  if (accept(&at, "-") || accept(&at, "\u2212"))
    *to++ = '-';
  else
    accept(&at, "+");
  bool leading_zero = *at == '0', grouped = false;
  size_t leading = copy_digits(&at, &to);
  while (leading >= 1 && leading <= 3 && !leading_zero) {
    if (accept(&at, other_mark))
      grouped = true;
    else if (!accept_thousands_gap(&at))
      break;
    if (copy_digits(&at, &to) != 3)
      return;
  }
  if (*at == marks[mark]) {
    *to++ = '.';
    at++;
  } else if (*at == *other_mark) {
    return;
  }
  size_t rest = cell.length - (size_t)(at - copy);
  memcpy(to, at, rest + 1);
  meaning->valid[mark] = ol_parse_real(plain, &meaning->value[mark]) == to + rest;
  meaning->grouped[mark] = grouped && meaning->valid[mark];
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
  } else if (ol_cell_has_digit(cell)) {
    read_with_mark(cell, OL_DECIMAL_POINT, &meaning);
    read_with_mark(cell, OL_DECIMAL_COMMA, &meaning);
  }
  bool is_number = meaning.valid[OL_DECIMAL_POINT] || meaning.valid[OL_DECIMAL_COMMA];
  meaning.kind = is_number ? OL_CELL_NUMBER : OL_CELL_TEXT;
  return meaning;
}
