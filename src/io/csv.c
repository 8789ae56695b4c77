#include "io/csv.h"

#include "io/grid.h"
#include "io/number.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

/* Reads a record, and pads it with empty cells to the table's width. */
static ol_status read_row(ol_csv *csv, ol_error *err) {
  ol_record *record = &csv->record;
  const ol_csv_layout *layout = &csv->layout;
  OL_TRY(ol_record_read(record, &csv->text, layout->separator, err));
  if (record->count == 0 || record->count == layout->width)
    return OL_OK;
  if (record->count < layout->least_width || record->filled > layout->width)
    return ol_fail_at(err, record->line,
                      "it has %" PRId64 " cell%s, starting '%s', but the table has %" PRId64
                      " column%s; the options skip and footer leave out lines above and below it",
                      record->count, record->count == 1 ? "" : "s",
                      ol_excerpt_of(record->cells[0].text, record->cells[0].length).text,
                      layout->width, layout->width == 1 ? "" : "s");
  OL_TRY(ol_reserve(&record->cells, layout->width, sizeof(ol_cell), err));
  while (record->count < layout->width)
    record->cells[record->count++] = (ol_cell){"", 0};
  return OL_OK;
}

/* Leaves the header, if there is one, as the current record. */
static ol_status restart(ol_csv *csv, ol_error *err) {
  ol_text_free(&csv->text);
  OL_TRY(ol_input_rewind(csv->text.in, err));
  for (const char *line = ""; line && csv->text.line + 1 < csv->layout.first_line;)
    OL_TRY(ol_text_line(&csv->text, &line, err));
  return csv->layout.has_header ? read_row(csv, err) : OL_OK;
}

static ol_status keep_names(ol_csv *csv, ol_error *err) {
  for (int64_t j = 0; j < ol_min(csv->record.count, csv->width); j++) {
    ol_cell name = ol_cell_trim(csv->record.cells[j]);
    if (j == 0 && name.length > 2 && memcmp(name.text, "# ", 2) == 0) /* as NumPy writes it */
      name = (ol_cell){name.text + 2, name.length - 2};
    char *copy = ol_pool_take(&csv->pool, (int64_t)name.length, 1);
    OL_TRY(ol_pool_check(&csv->pool, err));
    csv->columns[j].name = (ol_cell){memcpy(copy, name.text, name.length), name.length};
  }
  return OL_OK;
}

static ol_status count_rows_above_footer(ol_csv *csv, int64_t *rows, ol_error *err) {
  OL_TRY(restart(csv, err));
  for (*rows = -csv->hints.footer;; ++*rows) {
    OL_TRY(ol_record_read(&csv->record, &csv->text, csv->layout.separator, err));
    if (csv->record.count == 0)
      return OL_OK;
  }
}

static bool says_total(ol_cell cell) {
  static const char *const words[] = {"total", "totals", "total:", "sum", "grand total"};
  for (int i = 0; i < OL_COUNT(words); i++)
    if (cell.length == strlen(words[i]) && strncasecmp(cell.text, words[i], cell.length) == 0)
      return true;
  return false;
}

static ol_status observe_rows(ol_csv *csv, int64_t most, ol_error *err) {
  const ol_record *record = &csv->record;
  int64_t totals = 0, last_total = 0, last_line = 0;
  for (; csv->rows < most; csv->rows++) {
    OL_TRY(read_row(csv, err));
    if (record->count == 0)
      break;
    last_line = record->line;
    for (int64_t j = 0; j < csv->width; j++) {
      ol_cell_meaning meaning = ol_cell_read(record->cells[j], csv->hints.missing);
      ol_column_observe(&csv->columns[j], record->cells[j], &meaning, record->line);
      if (meaning.kind == OL_CELL_TEXT && says_total(record->cells[j])) {
        totals++;
        last_total = record->line;
      }
    }
  }
  if (totals == 1 && last_total == last_line && csv->hints.footer < 0)
    return ol_fail_at(err, last_line,
                      "the last row looks like a row of totals; pass footer = 1 to ol.load_csv to "
                      "leave it out, or footer = 0 to keep it");
  return csv->rows ? OL_OK : ol_fail(err, OL_IO, "the file has no rows of data");
}

ol_status ol_csv_open(ol_csv *csv, ol_input *in, const ol_csv_hints *hints, ol_error *err) {
  csv->hints = *hints;
  csv->text.in = in;
  OL_TRY(ol_csv_find_layout(&csv->text, hints, &csv->layout, err));
  csv->width = csv->layout.width;
  csv->record.one_column = csv->width == 1;
  csv->columns = ol_pool_take(&csv->pool, csv->width, sizeof *csv->columns);
  OL_TRY(ol_pool_check(&csv->pool, err));
  int64_t most = INT64_MAX;
  if (hints->footer > 0)
    OL_TRY(count_rows_above_footer(csv, &most, err));
  OL_TRY(restart(csv, err));
  if (csv->layout.has_header)
    OL_TRY(keep_names(csv, err));
  OL_TRY(observe_rows(csv, most, err));
  /* A separator at the end of each row makes no column. */
  for (const ol_column *last = &csv->columns[csv->width - 1];
       csv->width > 1 && !last->has_content && !last->name.length; last--)
    csv->width--;
  ol_columns_decide(csv->columns, csv->width, csv->layout.separator, hints->decimal);
  return restart(csv, err);
}

void ol_csv_free(ol_csv *csv) {
  ol_record_free(&csv->record);
  ol_text_free(&csv->text);
  ol_pool_free(&csv->pool);
  *csv = (ol_csv){0};
}

ol_status ol_csv_next_row(ol_csv *csv, ol_error *err) {
  OL_TRY(read_row(csv, err));
  return csv->record.count ? OL_OK : ol_fail(err, OL_IO, "the file changed while it was read");
}

double ol_csv_number(const ol_csv *csv, int64_t column) {
  ol_cell_meaning meaning = ol_cell_read(csv->record.cells[column], csv->hints.missing);
  return meaning.kind == OL_CELL_NUMBER ? meaning.value[csv->columns[column].mark] : NAN;
}

/* Leaves `out` empty unless every cell is an integer. */
static ol_status read_integers(ol_csv *csv, const ol_shape *shape, ol_tensor *out, ol_error *err) {
  OL_TRY(restart(csv, err));
  OL_TRY(ol_tensor_new(OL_INT64, shape, out, err));
  int64_t *to = ol_tensor_data(out);
  for (int64_t i = 0; i < csv->rows; i++) {
    OL_TRY(ol_csv_next_row(csv, err));
    for (const ol_cell *cell = csv->record.cells; cell < csv->record.cells + csv->width; cell++)
      if (ol_parse_integer(cell->text, to++) != cell->text + cell->length) {
        ol_tensor_release(out);
        return OL_OK;
      }
  }
  return OL_OK;
}

/* Swaps `floats` for the file's integers, if some are too large for float64 to tell apart. */
static ol_status keep_integers_exact(ol_csv *csv, ol_tensor *floats, ol_error *err) {
  const double *rounded = ol_tensor_data(floats);
  int64_t size = ol_tensor_size(floats), at = 0;
  while (at < size && !(fabs(rounded[at]) >= 0x1p53))
    at++;
  ol_tensor integers = {0};
  ol_status status =
      at < size ? read_integers(csv, ol_tensor_shape(floats), &integers, err) : OL_OK;
  if (status != OL_OK || !integers.storage) {
    ol_tensor_release(&integers);
    return status;
  }
  ol_tensor_release(floats);
  *floats = integers;
  return OL_OK;
}

static ol_status read_numbers(ol_csv *csv, ol_tensor *out, ol_error *err) {
  for (int64_t j = 0; j < csv->width; j++)
    OL_TRY(ol_column_check_numbers(&csv->columns[j], j, err));
  ol_shape shape = {csv->width == 1 ? 1 : 2, {csv->rows, csv->width}};
  OL_TRY(ol_tensor_new(OL_FLOAT64, &shape, out, err));
  double *to = ol_tensor_data(out);
  for (int64_t i = 0; i < csv->rows; i++) {
    OL_TRY(ol_csv_next_row(csv, err));
    for (int64_t j = 0; j < csv->width; j++)
      *to++ = ol_csv_number(csv, j);
  }
  return keep_integers_exact(csv, out, err);
}

ol_status ol_csv_parse_numbers(ol_input *in, ol_tensor *out, ol_error *err) {
  ol_csv csv = {0};
  ol_status status = ol_csv_open(&csv, in, &OL_CSV_NO_HINTS, err);
  if (status == OL_OK)
    status = read_numbers(&csv, out, err);
  ol_csv_free(&csv);
  return status;
}

ol_status ol_csv_write_numbers(FILE *file, const void *tensor, ol_error *err) {
  ol_grid grid;
  OL_TRY(ol_grid_of(tensor, &grid, err));
  if (ol_tensor_size(tensor) == 0)
    return ol_fail(err, OL_INVALID, "a CSV file cannot hold an empty tensor; use .npy");
  for (int64_t i = 0; i < grid.rows; i++)
    for (int64_t j = 0; j < grid.columns; j++)
      ol_grid_print(file, &grid, i, j, j + 1 < grid.columns ? ',' : '\n');
  return OL_OK;
}
