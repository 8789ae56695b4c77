/* The mean of a loss over the rows of a dataset, with an l2 term. */
#pragma once

#include "problem/terms.h"

/* The terms' loss is the mean over its rows, as a function of x. */
typedef struct {
  ol_problem base;
  ol_terms terms;
  double *share; /* one block's part of an answer */
} ol_finite_sum;

extern const ol_problem_kind ol_finite_sum_kind;
