/* A linear model's matrix as a map from x to the scores of chosen rows. x has a row of `width`
 * weights for each column, and then one of intercepts if there are any. */
#pragma once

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

/* For gram.c: at most ol_design_tile_rows of the rows of a dense matrix as doubles, in place if
 * they can be, and otherwise in the room of `worker`. */
const double *ol_design_tile(const ol_design *design, const ol_rows *rows, int worker);
int64_t ol_design_tile_rows(const ol_design *design);
