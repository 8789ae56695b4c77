#include "io/csv_sample.h"

#include "core/memory.h"

#include <string.h>
#include <strings.h>

enum { SAMPLE_RECORDS = 200, SAMPLE_BYTES = 4 << 20 };

ol_status ol_sample_take(ol_csv_sample *s, ol_text *text, ol_error *err) {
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

void ol_sample_restart(ol_csv_sample *s) { s->text = s->start; }

ol_status ol_sample_next(ol_csv_sample *s, char separator, bool *found, ol_error *err) {
  ol_status status = ol_record_read(&s->record, &s->text, separator, err);
  *found = status != OL_OK || s->record.count > 0;
  if (status != OL_IO)
    return status;
  s->record.count = s->record.filled = 0;
  return OL_OK;
}

ol_cell_meaning ol_sample_meaning(const ol_csv_sample *s, int64_t column) {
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

static double share_of_text(const ol_csv_sample *s) {
  enum { CELLS_JUDGED = 50 };
  int64_t cells = ol_min(s->record.count, CELLS_JUDGED), texts = 0;
  for (int64_t j = 0; j < cells; j++)
    texts += ol_sample_meaning(s, j).kind == OL_CELL_TEXT;
  return (double)texts / (double)ol_max(cells, 1);
}

static ol_status try_separator(ol_csv_sample *s, char separator, trial *best, ol_error *err) {
  int64_t widths[SAMPLE_RECORDS];
  double text_shares[SAMPLE_RECORDS];
  int count = 0;
  ol_sample_restart(s);
  for (bool found; count < SAMPLE_RECORDS; count++) {
    OL_TRY(ol_sample_next(s, separator, &found, err));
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
static char stated_separator(ol_csv_sample *s) {
  const char *at = s->start.at;
  if (strncasecmp(at, "sep=", 4) != 0 || !at[4] || !strchr(",;|\t", at[4]) ||
      *ol_skip_blanks(at + 5) != '\n')
    return 0;
  s->start.at = ol_skip_blanks(at + 5) + 1;
  s->start.line++;
  return at[4];
}

static ol_status best_trial(ol_csv_sample *s, trial *best, ol_error *err) {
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

ol_status ol_sample_choose_separator(ol_csv_sample *s, ol_csv_layout *layout, ol_error *err) {
  trial best;
  OL_TRY(best_trial(s, &best, err));
  *layout = (ol_csv_layout){.separator = best.separator, .width = best.width, .least_width = 1};
  return OL_OK;
}
