/* A finite sum whose loss sees x only through each row's scores z = A x. */
#pragma once

#include "problem/design.h"
#include "problem/terms.h"

typedef struct ol_linear_model ol_linear_model;

/* The mean loss of some rows. */
typedef struct {
  ol_problem base;
  ol_linear_model *model;
  ol_rows rows;
  double *z, *x;    /* their scores, and the point that those are of */
  uint64_t version; /* 1 + that of the data for which `z` holds; 0 if it does not */
} ol_linear_rows;

/* The terms' loss is the sum over its rows, as a function of their scores. Its gradient in them,
 * each row's own derivative, is called their slopes. */
struct ol_linear_model {
  ol_linear_rows whole, batch;
  ol_terms terms;
  ol_design design;
  double *kept_slopes; /* if not NULL, a whole gradient leaves all rows' slopes here */
  double *work;
};

extern const ol_problem_kind ol_linear_model_kind;

/* Once `whole.base` and `terms` are set. The first field of the data is A. */
ol_status ol_linear_model_init(ol_linear_model *model, int64_t width, bool intercept,
                               ol_error *err);

/* NULL for another kind of problem. */
static inline ol_linear_model *ol_as_linear_model(ol_problem *problem) {
  return problem->kind == &ol_linear_model_kind ? (ol_linear_model *)problem : NULL;
}
