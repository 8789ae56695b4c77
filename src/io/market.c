#include "io/market.h"

#include "core/memory.h"
#include "io/file_locale.h"
#include "io/grid.h"
#include "io/number.h"
#include "io/text.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define BANNER "%%MatrixMarket"

/* Every row costs memory, even an empty one, so a small file must not claim billions of them. */
enum { FREE_ROWS = 1 << 25, ROWS_PER_ENTRY = 100 };

enum { COORDINATE, ARRAY };
enum { REAL, DOUBLE, INTEGER, PATTERN, COMPLEX };
enum { GENERAL, SYMMETRIC, SKEW, HERMITIAN };

typedef struct {
  ol_text text;
  const char *at; /* within the current line */
  int format, field, symmetry;
  int64_t rows, columns, stored;
  int64_t count; /* of the triplets, mirror images included */
  int64_t *row, *column;
  double *value;
  int side; /* of the diagonal that a symmetric file stores: 1 below, -1 above, 0 not seen yet */
} reader;

bool ol_is_market(const ol_input *in) {
  return ol_input_starts_with(in, BANNER, sizeof BANNER - 1);
}

static bool ends_word(char c) { return ol_is_blank(c) || c == '\n'; }

static bool accept_word(reader *r, const char *word) {
  size_t length = strlen(word);
  r->at = ol_skip_blanks(r->at);
  if (strncasecmp_l(r->at, word, length, ol_file_locale()) != 0 || !ends_word(r->at[length]))
    return false;
  r->at += length;
  return true;
}

static ol_status expected(const reader *r, const char *what, ol_error *err) {
  if (*r->at == '\n')
    return ol_fail_at(err, r->text.line, "expected %s, but the line ends", what);
  return ol_fail_at(err, r->text.line, "expected %s, got '%s'", what, ol_excerpt_word(r->at).text);
}

static ol_status read_choice(reader *r, const char *const *words, const char *what, int *choice,
                             ol_error *err) {
  for (*choice = 0; words[*choice]; ++*choice)
    if (accept_word(r, words[*choice]))
      return OL_OK;
  return expected(r, what, err);
}

static ol_status end_line(reader *r, ol_error *err) {
  r->at = ol_skip_blanks(r->at);
  return *r->at == '\n' || *r->at == '%' ? OL_OK : expected(r, "the end of the line", err);
}

/* Moves to the next line that holds more than blanks or `comment`; `at` is NULL if none does. */
static ol_status next_line(reader *r, char comment, ol_error *err) {
  do {
    OL_TRY(ol_text_line(&r->text, &r->at, err));
    r->at = r->at ? ol_skip_blanks(r->at) : NULL;
  } while (r->at && (*r->at == '\n' || *r->at == comment));
  return OL_OK;
}

static ol_status read_banner(reader *r, ol_error *err) {
  static const char *const formats[] = {"coordinate", "array", NULL};
  static const char *const fields[] = {"real", "double", "integer", "pattern", "complex", NULL};
  static const char *const symmetries[] = {"general", "symmetric", "skew-symmetric", "hermitian",
                                           NULL};
  OL_TRY(next_line(r, '\n', err));
  if (!r->at || !accept_word(r, BANNER))
    return ol_fail_at(err, r->text.line, "not a Matrix Market file: it must start with %s", BANNER);
  if (!accept_word(r, "matrix"))
    return expected(r, "'matrix'", err);
  OL_TRY(read_choice(r, formats, "'coordinate' or 'array'", &r->format, err));
  OL_TRY(read_choice(r, fields, "'real', 'integer' or 'pattern'", &r->field, err));
  OL_TRY(
      read_choice(r, symmetries, "'general', 'symmetric' or 'skew-symmetric'", &r->symmetry, err));
  if (r->field == COMPLEX)
    return ol_fail_at(err, r->text.line, "complex matrices are not supported");
  if (r->field == PATTERN && r->format == ARRAY)
    return ol_fail_at(err, r->text.line, "an array cannot be a pattern");
  return end_line(r, err);
}

static ol_status end_word(reader *r, const char *after, const char *what, ol_error *err) {
  if (!after || !ends_word(*after))
    return expected(r, what, err);
  r->at = ol_skip_blanks(after);
  return OL_OK;
}

static ol_status read_count(reader *r, const char *what, int64_t *count, ol_error *err) {
  return end_word(r, ol_parse_count(r->at, count), what, err);
}

static ol_status read_real(reader *r, double *value, ol_error *err) {
  return end_word(r, ol_parse_real(r->at, value), "a number", err);
}

static ol_status read_integer(reader *r, int64_t *value, ol_error *err) {
  return end_word(r, ol_parse_integer(r->at, value), "an integer", err);
}

static ol_status check_claim(const reader *r, size_t shortest_line, ol_error *err) {
  int64_t position = r->text.in->taken - (r->text.buffer + r->text.filled - r->text.at);
  if (ol_input_check_claim(r->text.in, position, r->stored, shortest_line, err) != OL_OK)
    return ol_fail_at(err, r->text.line, "%s", err->message);
  if (r->rows - FREE_ROWS > ROWS_PER_ENTRY * r->stored)
    return ol_fail_at(err, r->text.line,
                      "its header claims %" PRId64 " rows for %" PRId64 " entries, past the limit "
                      "of %d rows and %d more for each entry",
                      r->rows, r->stored, FREE_ROWS, ROWS_PER_ENTRY);
  return OL_OK;
}

static ol_status read_size(reader *r, ol_error *err) {
  OL_TRY(next_line(r, '%', err));
  if (!r->at)
    return ol_fail_at(err, r->text.line, "the file ends before the matrix's size");
  OL_TRY(read_count(r, "the number of rows", &r->rows, err));
  OL_TRY(read_count(r, "the number of columns", &r->columns, err));
  if (ol_max(r->rows, r->columns) > OL_SPARSE_MAX_DIM)
    return ol_fail_at(err, r->text.line,
                      "its header claims more than the limit of %d rows or columns",
                      OL_SPARSE_MAX_DIM);
  if (r->symmetry != GENERAL && r->rows != r->columns)
    return ol_fail_at(err, r->text.line, "a symmetric matrix must be square");
  if (r->format == COORDINATE)
    OL_TRY(read_count(r, "the number of entries", &r->stored, err));
  else if (r->symmetry == GENERAL)
    r->stored = r->rows * r->columns;
  else
    r->stored = r->rows * (r->rows + (r->symmetry == SKEW ? -1 : 1)) / 2;
  OL_TRY(end_line(r, err));
  return check_claim(r, r->format == ARRAY ? sizeof "1" : sizeof "1 1", err);
}

static ol_status next_entry(reader *r, int64_t done, ol_error *err) {
  OL_TRY(next_line(r, '%', err));
  if (r->at)
    return OL_OK;
  return ol_fail_at(err, r->text.line,
                    "the file is truncated: it ends after %" PRId64 " of its %" PRId64 " entries",
                    done, r->stored);
}

static ol_status read_element(reader *r, void *data, int64_t i, int64_t j, ol_error *err) {
  int64_t here = i * r->columns + j, mirror = r->symmetry == GENERAL ? here : j * r->columns + i;
  int sign = r->symmetry == SKEW ? -1 : 1;
  int64_t *integers = data;
  double *reals = data;
  if (r->field == INTEGER) {
    OL_TRY(read_integer(r, &integers[here], err));
    if (__builtin_mul_overflow(sign, integers[here], &integers[mirror]))
      return ol_fail_at(err, r->text.line, "its mirror image does not fit in int64");
  } else {
    OL_TRY(read_real(r, &reals[here], err));
    reals[mirror] = sign * reals[here];
  }
  return end_line(r, err);
}

/* Column by column; of a symmetric matrix, the lower triangle. */
static ol_status read_array(reader *r, ol_tensor *out, ol_error *err) {
  ol_dtype dtype = r->field == INTEGER ? OL_INT64 : OL_FLOAT64;
  OL_TRY(ol_tensor_zeros(dtype, OL_MATRIX_SHAPE(r->rows, r->columns), out, err));
  for (int64_t j = 0, done = 0; done < r->stored; j++)
    for (int64_t i = r->symmetry == GENERAL ? 0 : j + (r->symmetry == SKEW); i < r->rows; i++) {
      OL_TRY(next_entry(r, done++, err));
      OL_TRY(read_element(r, ol_tensor_data(out), i, j, err));
    }
  return OL_OK;
}

static ol_status add_triplet(reader *r, int64_t i, int64_t j, double value, ol_error *err) {
  OL_TRY(ol_reserve(&r->row, r->count + 1, sizeof *r->row, err));
  OL_TRY(ol_reserve(&r->column, r->count + 1, sizeof *r->column, err));
  OL_TRY(ol_reserve(&r->value, r->count + 1, sizeof *r->value, err));
  r->row[r->count] = i;
  r->column[r->count] = j;
  r->value[r->count++] = value;
  return OL_OK;
}

static ol_status add_mirror_image(reader *r, int64_t i, int64_t j, double value, ol_error *err) {
  if (i == j && r->symmetry == SKEW && value != 0)
    return ol_fail_at(err, r->text.line, "a skew-symmetric matrix has zeros on its diagonal");
  if (i == j)
    return OL_OK;
  int side = i > j ? 1 : -1;
  if (r->side == -side)
    return ol_fail_at(err, r->text.line,
                      "a symmetric file stores one triangle, but this one has entries in both; if "
                      "it holds the whole matrix, its first line must say 'general'");
  r->side = side;
  return add_triplet(r, j, i, r->symmetry == SKEW ? -value : value, err);
}

static ol_status read_triplet(reader *r, ol_error *err) {
  int64_t i = 0, j = 0;
  double value = 1;
  OL_TRY(read_count(r, "a row index", &i, err));
  OL_TRY(read_count(r, "a column index", &j, err));
  if (r->field != PATTERN)
    OL_TRY(read_real(r, &value, err));
  OL_TRY(end_line(r, err));
  if (i < 1 || i > r->rows || j < 1 || j > r->columns)
    return ol_fail_at(err, r->text.line,
                      "row %" PRId64 ", column %" PRId64 " is outside the %" PRId64 " by %" PRId64
                      " matrix (indices start at 1)",
                      i, j, r->rows, r->columns);
  OL_TRY(add_triplet(r, i, j, value, err));
  return r->symmetry == GENERAL ? OL_OK : add_mirror_image(r, i, j, value, err);
}

static ol_status read_coordinates(reader *r, ol_sparse **out, ol_error *err) {
  for (int64_t done = 0; done < r->stored; done++) {
    OL_TRY(next_entry(r, done, err));
    OL_TRY(read_triplet(r, err));
  }
  ol_triplets triplets = {r->count, 1, r->row, r->column, r->value};
  return ol_sparse_from_triplets(r->rows, r->columns, &triplets, out, err);
}

static ol_status read_matrix(reader *r, ol_tensor *dense, ol_sparse **sparse, ol_error *err) {
  OL_TRY(read_banner(r, err));
  OL_TRY(read_size(r, err));
  OL_TRY(r->format == ARRAY ? read_array(r, dense, err) : read_coordinates(r, sparse, err));
  OL_TRY(next_line(r, '%', err));
  if (r->at)
    return ol_fail_at(err, r->text.line, "more entries than the %" PRId64 " that its header gives",
                      r->stored);
  return OL_OK;
}

ol_status ol_market_parse(ol_input *in, ol_tensor *dense, ol_sparse **sparse, ol_error *err) {
  reader r = {.text = {.in = in}};
  ol_status status = read_matrix(&r, dense, sparse, err);
  ol_text_free(&r.text);
  ol_free(r.row);
  ol_free(r.column);
  ol_free(r.value);
  return status;
}

ol_status ol_market_write_dense(FILE *file, const void *tensor, ol_error *err) {
  ol_grid grid;
  OL_TRY(ol_grid_of(tensor, &grid, err));
  fprintf(file, "%s matrix array %s general\n%" PRId64 " %" PRId64 "\n", BANNER,
          ol_tensor_dtype(tensor) == OL_INT64 ? "integer" : "real", grid.rows, grid.columns);
  for (int64_t j = 0; j < grid.columns; j++)
    for (int64_t i = 0; i < grid.rows; i++)
      ol_grid_print(file, &grid, i, j, '\n');
  return OL_OK;
}

ol_status ol_market_write_sparse(FILE *file, const void *sparse, ol_error *err) {
  (void)err;
  const ol_sparse *a = sparse;
  fprintf(file, "%s matrix coordinate real general\n%" PRId64 " %" PRId64 " %" PRId64 "\n", BANNER,
          a->rows, a->columns, ol_sparse_entries(a));
  for (int64_t i = 0; i < a->rows; i++)
    for (int64_t at = a->start[i]; at < a->start[i + 1]; at++) {
      fprintf(file, "%" PRId64 " %" PRId32 " ", i + 1, a->column[at] + 1);
      ol_print_real(file, a->value[at]);
      fputc('\n', file);
    }
  return OL_OK;
}
