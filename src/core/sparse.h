/* Sparse float64 matrices in compressed rows. A matrix never changes once it is filled in, so
 * holders share it. Reference counts are not atomic, as for tensors. Positions count from 0. */
#pragma once

#include "core/error.h"

#include <stdint.h>
#include <string.h>

#define OL_SPARSE_MAX_DIM INT32_MAX

typedef struct {
  int64_t rows, columns;
  int64_t *start;  /* rows + 1 of them, from 0: row i is entries start[i] .. start[i + 1] - 1 */
  int32_t *column; /* strictly ascending within a row */
  double *value;
  int64_t references;
  double *scratch; /* the other threads' sums in a transposed product */
} ol_sparse;

/* Each of these gives `*out` a reference that the caller releases; on failure it is NULL. */

/* With `start` zeroed, and room for `entries` that the caller fills in. */
ol_status ol_sparse_new(int64_t rows, int64_t columns, int64_t entries, ol_sparse **out,
                        ol_error *err);

/* Entries in any order, whose positions count from `origin`. */
typedef struct {
  int64_t count;
  int64_t origin;
  const int64_t *row, *column;
  const double *value;
} ol_triplets;

/* Sums the entries that share a position. Fails on one outside the matrix. */
ol_status ol_sparse_from_triplets(int64_t rows, int64_t columns, const ol_triplets *triplets,
                                  ol_sparse **out, ol_error *err);
ol_status ol_sparse_from_dense(int64_t rows, int64_t columns, const double *dense, ol_sparse **out,
                               ol_error *err);
ol_status ol_sparse_transpose(const ol_sparse *a, ol_sparse **out, ol_error *err);
/* The listed rows, which are in range and may repeat. */
ol_status ol_sparse_take_rows(const ol_sparse *a, int64_t count, const int64_t *rows,
                              ol_sparse **out, ol_error *err);
/* Rows (`dim` 0) or columns (1) first .. first + count - 1, which are in range. */
ol_status ol_sparse_slice(const ol_sparse *a, int dim, int64_t first, int64_t count,
                          ol_sparse **out, ol_error *err);

static inline ol_sparse *ol_sparse_retain(ol_sparse *a) {
  a->references++;
  return a;
}

/* `a` may be NULL. */
void ol_sparse_release(ol_sparse *a);

static inline int64_t ol_sparse_entries(const ol_sparse *a) { return a->start[a->rows]; }

/* Writes all rows * columns elements. */
void ol_sparse_to_dense(const ol_sparse *a, double *dense);

/* Row `row` times the dense vector `x`. */
static inline double ol_sparse_row_dot(const ol_sparse *a, int64_t row, const double *x) {
  const int32_t *column = a->column;
  const double *value = a->value;
  int64_t at = a->start[row], end = a->start[row + 1];
  double even = 0, odd = 0;
  for (; at + 1 < end; at += 2) {
    even += value[at] * x[column[at]];
    odd += value[at + 1] * x[column[at + 1]];
  }
  if (at < end)
    even += value[at] * x[column[at]];
  return even + odd;
}

/* y += scale * row `row`. */
static inline void ol_sparse_row_add(const ol_sparse *a, int64_t row, double scale,
                                     double *restrict y) {
  const int32_t *column = a->column;
  const double *value = a->value;
  for (int64_t at = a->start[row], end = a->start[row + 1]; at < end; at++)
    y[column[at]] += scale * value[at];
}

static inline void ol_add_scaled(int64_t width, double scale, const double *restrict from,
                                 double *restrict to) {
#pragma omp simd
  for (int64_t k = 0; k < width; k++)
    to[k] += scale * from[k];
}

/* ol_sparse_row_dot and ol_sparse_row_add for `width` numbers at once, where x and y have that many
 * for each column. */
static inline void ol_sparse_row_dots(const ol_sparse *a, int64_t row, int64_t width,
                                      const double *x, double *dots) {
  if (width == 1) {
    *dots = ol_sparse_row_dot(a, row, x);
    return;
  }
  memset(dots, 0, (size_t)width * sizeof *dots);
  for (int64_t at = a->start[row]; at < a->start[row + 1]; at++)
    ol_add_scaled(width, a->value[at], x + a->column[at] * width, dots);
}

static inline void ol_sparse_row_adds(const ol_sparse *a, int64_t row, int64_t width,
                                      const double *scales, double *y) {
  if (width == 1) {
    ol_sparse_row_add(a, row, *scales, y);
    return;
  }
  for (int64_t at = a->start[row]; at < a->start[row + 1]; at++)
    ol_add_scaled(width, a->value[at], scales, y + a->column[at] * width);
}

/* y = A x and y = A' x, where x and y are dense, row-major, `width` wide (1 for vectors) and apart.
 * Both use the threads when it pays, and may be called from within a parallel loop. */
void ol_sparse_dot(const ol_sparse *a, int64_t width, const double *x, double *y);
void ol_sparse_transposed_dot(ol_sparse *a, int64_t width, const double *x, double *y);
