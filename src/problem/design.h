/* A linear model's matrix as a map from x to the scores of chosen rows. x has a row of `width`
 * weights for each column, and then one of intercepts if there are any. */
#pragma once

#include "kernels/vector_kernels.h"
#include "problem/dataset.h"

typedef struct {
  const ol_field *a;
  int64_t columns, width;
  bool intercept;
  int64_t size; /* of x */
  int workers;  /* those that have room */
  double *tiles, *sums;
} ol_design;

void ol_design_init(ol_design *design, const ol_field *a, int64_t width, bool intercept);
void ol_design_release(ol_design *design);
/* Makes room for the threads that there are now. The calls below need it to have been called. */
ol_status ol_design_prepare(ol_design *design, ol_error *err);

/* z = A x, with `width` scores for each of the rows. */
void ol_design_scores(const ol_design *design, const ol_rows *rows, const double *x, double *z);

/* sums += A' weights, on one thread. */
void ol_design_add(const ol_design *design, const ol_rows *rows, const double *weights,
                   double *sums);

/* The same on all threads, each of which has sums of its own until the end. */
typedef struct {
  const ol_design *design;
  int workers;
  double *sums;
} ol_accumulator;

/* Zeroes `sums`. `count` is the number of rows that will be added in all. */
ol_accumulator ol_accumulator_begin(const ol_design *design, int64_t count, double *sums);
void ol_accumulator_add(const ol_accumulator *total, const ol_rows *rows, const double *weights);
void ol_accumulator_end(const ol_accumulator *total);

/* With the intercept's 1. */
double ol_design_squared_norm(const ol_design *design, int64_t row);

/* The lower triangle of A' diag(weights) A, whose side is the columns and the intercept. Row k has
 * the weight weights[k * stride]. */
ol_status ol_design_gram(const ol_design *design, const double *weights, int64_t stride,
                         double *gram, ol_error *err);
/* Roughly the element operations in that. */
double ol_design_gram_work(const ol_design *design);

/* Rows of a dense matrix as doubles, in the room of `worker`. */
const double *ol_design_gather(const ol_design *design, const ol_rows *rows, int worker);

/* One such row, in place if it can be. */
static inline const double *ol_design_row(const ol_design *design, int64_t row, int worker) {
  return design->a->dtype == OL_FLOAT64 ? ol_field_row(design->a, row)
                                        : ol_design_gather(design, &(ol_rows){row, 1}, worker);
}

/* The score of a row that has just one. */
static inline double ol_design_row_score(const ol_design *design, int64_t row, const double *x) {
  const ol_sparse *a = design->a->sparse;
  double score =
      a ? ol_sparse_row_dot(a, row, x)
        : ol_vector_kernels(OL_FLOAT64)->dot(design->columns, ol_design_row(design, row, 0), x);
  return design->intercept ? score + x[design->columns] : score;
}
