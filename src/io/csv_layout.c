#include "io/csv_layout.h"

#include "core/memory.h"
#include "io/csv_sample.h"
#include "io/number.h"

#include <inttypes.h>
#include <math.h>

static ol_status count_kinds(ol_csv_sample *s, ol_csv_layout *layout, ol_error *err) {
  s->numbers = ol_alloc_zero(layout->width, sizeof(int), err);
  s->texts = ol_alloc_zero(layout->width, sizeof(int), err);
  if (!s->numbers || !s->texts)
    return OL_NO_MEMORY;
  ol_sample_restart(s);
  for (bool found = true; found;) {
    OL_TRY(ol_sample_next(s, layout->separator, &found, err));
    if (s->record.count != layout->width)
      continue;
    layout->least_width = ol_max(layout->least_width, s->record.filled);
    for (int64_t j = 0; j < layout->width; j++) {
      ol_cell_kind kind = ol_sample_meaning(s, j).kind;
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

static bool is_numeric(const ol_csv_sample *s, int64_t column) {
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

static row_look look_at_row(const ol_csv_sample *s, const ol_csv_layout *layout) {
  const ol_record *record = &s->record;
  int64_t empty = 0, texts = 0, numbers = 0, garbled = 0, misplaced_words = 0, filled = 0;
  for (int64_t j = 0; j < ol_min(record->count, layout->width); j++) {
    ol_cell cell = record->cells[j];
    ol_cell_meaning meaning = ol_sample_meaning(s, j);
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
static bool counts_up(const ol_csv_sample *s, double low, double high) {
  int64_t seen = 0;
  double last = NAN;
  for (int64_t j = 0; j < s->record.count; j++) {
    ol_cell_meaning meaning = ol_sample_meaning(s, j);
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
static ol_status heads_fractions(ol_csv_sample *s, char separator, bool *heads, ol_error *err) {
  enum { FEWEST_COLUMNS = 3, FEWEST_ROWS = 2 };
  *heads = s->record.count >= FEWEST_COLUMNS;
  for (int64_t j = 0; *heads && j < s->record.count; j++)
    *heads = is_bare_integer(s->record.cells[j]) &&
             (j == 0 || ol_sample_meaning(s, j).value[0] > ol_sample_meaning(s, j - 1).value[0]);
  int rows = 0;
  for (bool found = true; *heads && found; rows += found) {
    OL_TRY(ol_sample_next(s, separator, &found, err));
    for (int64_t j = 0; j < s->record.count; j++)
      *heads = *heads && !is_bare_integer(s->record.cells[j]);
  }
  *heads = *heads && rows >= FEWEST_ROWS;
  return OL_OK;
}

/* The table starts with this record, which looks like data, or with the heading above it. */
static ol_status start_at_data(ol_csv_sample *s, int64_t heading, int64_t stray,
                               ol_csv_layout *layout, ol_error *err) {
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
  bool doubtful = ol_sample_meaning(s, 0).kind == OL_CELL_TEXT && counts_up(s, 1800, 2200);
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
static ol_status pass_title_of_column(ol_csv_sample *s, const ol_csv_layout *layout,
                                      ol_error *err) {
  bool found = is_numeric(s, 0);
  ol_text above = s->start;
  for (ol_sample_restart(s); found; above = s->text) {
    OL_TRY(ol_sample_next(s, layout->separator, &found, err));
    if (look_at_row(s, layout).data)
      break;
    if (found && s->record.line > above.line + 1)
      s->start = above;
  }
  return OL_OK;
}

/* Titles and notes may come first. The table starts at a full row of names, or else at its data. */
static ol_status find_start(ol_csv_sample *s, ol_csv_layout *layout, ol_error *err) {
  int64_t heading = 0; /* the last line that may be a header with gaps, or one in a comment */
  int64_t stray = 0;   /* the last line that cannot be one, and is not a comment */
  ol_sample_restart(s);
  for (;;) {
    bool found;
    OL_TRY(ol_sample_next(s, layout->separator, &found, err));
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

static ol_status judge(ol_csv_sample *s, ol_text *text, ol_csv_layout *layout, ol_error *err) {
  OL_TRY(ol_sample_take(s, text, err));
  OL_TRY(ol_sample_choose_separator(s, layout, err));
  int64_t first_line = s->start.line;
  OL_TRY(count_kinds(s, layout, err));
  if (layout->width == 1 && s->hints->skip < 0)
    OL_TRY(pass_title_of_column(s, layout, err));
  /* Under a title, a line of "" is the gap above the header. */
  s->record.one_column = layout->width == 1 && s->start.line == first_line;
  return find_start(s, layout, err);
}

ol_status ol_csv_find_layout(ol_text *text, const ol_csv_hints *hints, ol_csv_layout *layout,
                             ol_error *err) {
  ol_csv_sample s = {.hints = hints};
  ol_status status = judge(&s, text, layout, err);
  ol_record_free(&s.record);
  ol_free(s.lines);
  ol_free(s.numbers);
  ol_free(s.texts);
  return status;
}
