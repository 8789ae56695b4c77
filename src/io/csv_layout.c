#include "io/csv_layout.h"

#include "core/memory.h"
#include "io/number.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum { SAMPLE_RECORDS = 200, SAMPLE_BYTES = 4 << 20 };

/* A copy of the first lines, which is read several times. */
typedef struct {
  const ol_csv_hints *hints;
  char *lines;
  ol_text start, text;
  ol_record record;
  int *numbers, *texts; /* how many cells of each kind a column has */
} sample;

static ol_status take_sample(sample *s, ol_text *text, ol_error *err) {
  size_t size = 0;
  for (int count = 0; count < SAMPLE_RECORDS && (size < SAMPLE_BYTES || count < 4);) {
    const char *line;
    OL_TRY(ol_text_line(text, &line, err));
    if (!line)
      break;
    bool blank = *ol_skip_blanks(line) == '\n';
    if (text->line <= s->hints->skip || (blank && count == 0)) {
      s->start.line = text->line;
      continue;
    }
    size_t length = (size_t)(text->at - line);
    OL_TRY(ol_reserve(&s->lines, (int64_t)(size + length), 1, err));
    memcpy(s->lines + size, line, length);
    size += length;
    count += !blank || size >= SAMPLE_BYTES;
  }
  if (size == 0)
    return ol_fail(err, OL_IO, "the file has no rows of data");
  s->start.at = s->lines;
  s->start.end = s->lines + size;
  return OL_OK;
}

static void restart(sample *s) { s->text = s->start; }

/* A record that does not parse has no cells here: it may be a title, or the separator is wrong. */
static ol_status next(sample *s, char separator, bool *found, ol_error *err) {
  ol_status status = ol_record_read(&s->record, &s->text, separator, err);
  *found = status != OL_OK || s->record.count > 0;
  if (status != OL_IO)
    return status;
  s->record.count = s->record.filled = 0;
  return OL_OK;
}

static ol_cell_meaning meaning_at(const sample *s, int64_t column) {
  return ol_cell_read(s->record.cells[column], s->hints->missing);
}

/* How well a separator explains the sample. */
typedef struct {
  char separator;
  int64_t width;
  int rows;            /* of that width */
  int rows_from_first; /* of any width, from the first of that width on */
  double text_share;   /* of the cells in the last row of that width */
} trial;

static double share_of_text(const sample *s) {
  enum { CELLS_JUDGED = 50 };
  int64_t cells = ol_min(s->record.count, CELLS_JUDGED), texts = 0;
  for (int64_t j = 0; j < cells; j++)
    texts += meaning_at(s, j).kind == OL_CELL_TEXT;
  return (double)texts / (double)ol_max(cells, 1);
}

static ol_status try_separator(sample *s, char separator, trial *best, ol_error *err) {
  int64_t widths[SAMPLE_RECORDS];
  double text_shares[SAMPLE_RECORDS];
  int count = 0;
  restart(s);
  for (bool found; count < SAMPLE_RECORDS; count++) {
    OL_TRY(next(s, separator, &found, err));
    if (!found)
      break;
    widths[count] = s->record.count;
    text_shares[count] = share_of_text(s);
  }
  *best = (trial){.separator = separator, .width = 1};
  for (int i = 0; i < count; i++) {
    trial t = {.separator = separator, .width = widths[i], .rows_from_first = count - i};
    for (int k = i; k < count; k++)
      if (widths[k] == t.width) {
        t.rows++;
        t.text_share = text_shares[k];
      }
    /* Rows of a table outweigh as many short lines of notes, but one long line outweighs little. */
    if (t.width > 1 && t.rows * ol_min(t.width, 4) > best->rows * ol_min(best->width, 4) &&
        (t.rows > 1 || t.rows_from_first <= 2))
      *best = t;
  }
  return OL_OK;
}

/* Excel's "sep=;" line. */
static char stated_separator(sample *s) {
  const char *at = s->start.at;
  if (strncasecmp(at, "sep=", 4) != 0 || !at[4] || !strchr(",;|\t", at[4]) ||
      *ol_skip_blanks(at + 5) != '\n')
    return 0;
  s->start.at = ol_skip_blanks(at + 5) + 1;
  s->start.line++;
  return at[4];
}

static ol_status choose_separator(sample *s, trial *best, ol_error *err) {
  char stated = stated_separator(s);
  if (s->hints->separator || stated)
    return try_separator(s, (char)(s->hints->separator ? s->hints->separator : stated), best, err);
  *best = (trial){.separator = ',', .width = 1};
  trial t;
  for (const char *candidate = "\t;|,"; *candidate; candidate++) {
    OL_TRY(try_separator(s, *candidate, &t, err));
    if (t.rows && 4 * t.rows >= t.rows_from_first &&
        (t.rows > best->rows || (t.rows == best->rows && t.text_share < best->text_share)))
      *best = t;
  }
  OL_TRY(try_separator(s, ' ', &t, err));
  if (t.rows > 2 * best->rows && 2 * t.rows > t.rows_from_first && t.text_share <= 0.5)
    *best = t;
  return OL_OK;
}

static ol_status count_kinds(sample *s, ol_csv_layout *layout, ol_error *err) {
  s->numbers = ol_alloc_zero(layout->width, sizeof(int), err);
  s->texts = ol_alloc_zero(layout->width, sizeof(int), err);
  if (!s->numbers || !s->texts)
    return OL_NO_MEMORY;
  restart(s);
  for (bool found = true; found;) {
    OL_TRY(next(s, layout->separator, &found, err));
    if (s->record.count != layout->width)
      continue;
    layout->least_width = ol_max(layout->least_width, s->record.filled);
    for (int64_t j = 0; j < layout->width; j++) {
      ol_cell_kind kind = meaning_at(s, j).kind;
      s->numbers[j] += kind == OL_CELL_NUMBER;
      s->texts[j] += kind == OL_CELL_TEXT;
    }
  }
  return OL_OK;
}

typedef struct {
  bool fits;   /* it has the table's width */
  bool full;   /* it could name every column, but for a first one of row numbers */
  bool data;   /* it has numbers, and no word where the rows below have numbers */
  bool titled; /* it has more than one cell filled, or all */
  bool mixed;  /* it has words where the rows below have numbers, but as many numbers */
} row_look;

static bool is_numeric(const sample *s, int64_t column) {
  return s->numbers[column] > 0 && 2 * s->numbers[column] >= s->texts[column];
}

/* As "about 1.5" and "1.5 kg" do, but not "PM2.5". */
static bool mentions_fraction(ol_cell cell) {
  for (const char *at = cell.text, *end = at + cell.length; at < end; at++) {
    double value;
    if ((at == cell.text || at[-1] == ' ') && ol_parse_real(at, &value) && value > floor(value))
      return true;
  }
  return false;
}

static row_look look_at_row(const sample *s, const ol_csv_layout *layout) {
  const ol_record *record = &s->record;
  int64_t empty = 0, texts = 0, numbers = 0, garbled = 0, misplaced_words = 0, filled = 0;
  for (int64_t j = 0; j < ol_min(record->count, layout->width); j++) {
    ol_cell cell = record->cells[j];
    ol_cell_meaning meaning = meaning_at(s, j);
    bool is_text = meaning.kind == OL_CELL_TEXT;
    bool is_garbled =
        meaning.unit || (is_text && ol_cell_is_garbled(cell)); /* "25%" may be a name */
    filled += cell.length > 0;
    empty += j > 0 && cell.length == 0 && s->numbers[j] + s->texts[j] > 0;
    texts += is_text;
    if (!is_numeric(s, j))
      continue;
    garbled += is_garbled;
    numbers += !is_garbled && meaning.kind == OL_CELL_NUMBER;
    misplaced_words += !is_garbled && is_text && ol_cell_has_letter(cell);
  }
  bool fits = record->count >= layout->least_width && record->filled <= layout->width;
  return (row_look){
      .fits = fits,
      .full = fits && empty == 0,
      .data = record->count > 0 &&
              (texts == 0 || (fits && numbers + garbled > 0 && misplaced_words == 0)),
      .mixed = (numbers > 0 && numbers >= misplaced_words) ||
               (layout->width == 1 && misplaced_words && mentions_fraction(record->cells[0])),
      .titled = fits && (filled > 1 || filled == layout->least_width),
  };
}

/* True if the row's numbers are first, first + 1, ... for a first from `low` to `high`. */
static bool counts_up(const sample *s, double low, double high) {
  int64_t seen = 0;
  double last = NAN;
  for (int64_t j = 0; j < s->record.count; j++) {
    ol_cell_meaning meaning = meaning_at(s, j);
    if (meaning.kind != OL_CELL_NUMBER)
      continue;
    double value = meaning.value[OL_DECIMAL_POINT];
    if (seen++ ? value != last + 1 : value < low || value > high || value != floor(value))
      return false;
    last = value;
  }
  return seen > 1;
}

static bool is_bare_integer(ol_cell cell) {
  int64_t value;
  return ol_parse_count(cell.text, &value) == cell.text + cell.length;
}

/* Whether this row is rising integers, such as 0,1,2 or years, over rows that are written with
 * none. It reads on to the end of the sample. */
static ol_status heads_fractions(sample *s, char separator, bool *heads, ol_error *err) {
  enum { FEWEST_COLUMNS = 3, FEWEST_ROWS = 2 };
  *heads = s->record.count >= FEWEST_COLUMNS;
  for (int64_t j = 0; *heads && j < s->record.count; j++)
    *heads = is_bare_integer(s->record.cells[j]) &&
             (j == 0 || meaning_at(s, j).value[0] > meaning_at(s, j - 1).value[0]);
  int rows = 0;
  for (bool found = true; *heads && found; rows += found) {
    OL_TRY(next(s, separator, &found, err));
    for (int64_t j = 0; j < s->record.count; j++)
      *heads = *heads && !is_bare_integer(s->record.cells[j]);
  }
  *heads = *heads && rows >= FEWEST_ROWS;
  return OL_OK;
}

/* The table starts with this record, which looks like data, or with the heading above it. */
static ol_status start_at_data(sample *s, int64_t heading, int64_t stray, ol_csv_layout *layout,
                               ol_error *err) {
  int64_t line = s->record.line;
  bool open = s->hints->header < 0;
  layout->first_line = heading ? heading : line;
  layout->has_header = heading || s->hints->header == 1;
  if (heading || !open)
    return OL_OK;
  if (stray == line - 1 && stray > 0)
    return ol_fail_at(err, line,
                      "it has %" PRId64 " cells, which line %" PRId64 " above it does not name; if "
                      "that line is a title, pass skip = %" PRId64 ", and if these are decimal "
                      "commas, separator = ';'",
                      s->record.count, stray, stray);
  /* As pandas numbers its columns, beside its index. */
  layout->has_header = s->record.cells[0].length == 0 && counts_up(s, 0, 0);
  bool doubtful = meaning_at(s, 0).kind == OL_CELL_TEXT && counts_up(s, 1800, 2200);
  if (!doubtful)
    OL_TRY(heads_fractions(s, layout->separator, &doubtful, err));
  if (doubtful)
    return ol_fail_at(err, line,
                      "this could be a header of numbers or a row of data; pass header = true or "
                      "header = false to ol.load_csv");
  return OL_OK;
}

/* Above one column of numbers, a title is as wide as the header. Only an empty line between them
 * tells it from a header with a stray word below. */
static ol_status pass_title_of_column(sample *s, const ol_csv_layout *layout, ol_error *err) {
  bool found = is_numeric(s, 0);
  ol_text above = s->start;
  for (restart(s); found; above = s->text) {
    OL_TRY(next(s, layout->separator, &found, err));
    if (look_at_row(s, layout).data)
      break;
    if (found && s->record.line > above.line + 1)
      s->start = above;
  }
  return OL_OK;
}

/* Titles and notes may come first. The table starts at a full row of names, or else at its data. */
static ol_status find_start(sample *s, ol_csv_layout *layout, ol_error *err) {
  int64_t heading = 0; /* the last line that may be a header with gaps, or one in a comment */
  int64_t stray = 0;   /* the last line that cannot be one, and is not a comment */
  restart(s);
  for (;;) {
    bool found;
    OL_TRY(next(s, layout->separator, &found, err));
    if (!found)
      break;
    row_look look = look_at_row(s, layout);
    if (look.data)
      return start_at_data(s, heading, stray, layout, err);
    ol_cell first = s->record.count ? s->record.cells[0] : (ol_cell){0};
    bool comment = first.length && first.text[0] == '#' && first.text[1] == ' ';
    bool starts = s->hints->skip >= 0 || (s->hints->header == 0 ? look.titled : look.full);
    if (starts && !comment) {
      if (look.mixed && s->hints->header < 0 && !counts_up(s, 0, INFINITY))
        return ol_fail_at(err, s->record.line,
                          "this could be a header, or a row of data with a word in place of a "
                          "number; correct it, or pass header = true to ol.load_csv");
      layout->first_line = s->record.line;
      layout->has_header = s->hints->header != 0;
      return OL_OK;
    }
    if (look.titled && s->hints->header != 0)
      heading = s->record.line;
    else if (!comment)
      stray = s->record.line;
  }
  layout->first_line = s->start.line + 1;
  layout->has_header = s->hints->header != 0;
  return OL_OK;
}

static ol_status judge(sample *s, ol_text *text, ol_csv_layout *layout, ol_error *err) {
  trial best;
  OL_TRY(take_sample(s, text, err));
  OL_TRY(choose_separator(s, &best, err));
  int64_t first_line = s->start.line;
  *layout = (ol_csv_layout){.separator = best.separator, .width = best.width, .least_width = 1};
  OL_TRY(count_kinds(s, layout, err));
  if (layout->width == 1 && s->hints->skip < 0)
    OL_TRY(pass_title_of_column(s, layout, err));
  /* Under a title, a line of "" is the gap above the header. */
  s->record.one_column = layout->width == 1 && s->start.line == first_line;
  return find_start(s, layout, err);
}

ol_status ol_csv_find_layout(ol_text *text, const ol_csv_hints *hints, ol_csv_layout *layout,
                             ol_error *err) {
  sample s = {.hints = hints};
  ol_status status = judge(&s, text, layout, err);
  ol_record_free(&s.record);
  ol_free(s.lines);
  ol_free(s.numbers);
  ol_free(s.texts);
  return status;
}
