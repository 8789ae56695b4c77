/* The mean of a loss over the rows of a dataset, with an l2 term. */
#pragma once

#include "problem/linear_model.h"

/* The terms' loss is the mean over its rows, as a function of x. */
typedef struct {
  ol_problem base;
  ol_terms terms;
  double *share; /* one block's part of an answer */
  /* The same problem as a linear model, for as long as its loss is one of A x alone; or NULL. */
  ol_linear_model *linear;
} ol_finite_sum;

extern const ol_problem_kind ol_finite_sum_kind;

/* A finite sum's `linear`, and NULL for any other problem. */
static inline ol_linear_model *ol_linear_twin(const ol_problem *problem) {
  return problem->kind == &ol_finite_sum_kind ? ((const ol_finite_sum *)problem)->linear : NULL;
}

/* Takes the status of a question to the twin. If the loss raised, it may have come to use x in
 * another way: the twin is then given up, and the question is for the finite sum itself. */
static inline bool ol_twin_answered(ol_problem *problem, ol_status status) {
  if (status == OL_RAISED)
    ((ol_finite_sum *)problem)->linear = NULL;
  return status != OL_RAISED;
}
