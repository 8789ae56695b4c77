/* The uncertainty of a least-squares fit: s^2 (J'J)^-1, where s^2 = |r|^2 / dof. */
#pragma once

#include "problem/problem.h"

typedef struct {
  int64_t rank, dof;
  double residual_deviation; /* s */
  double *matrix, *errors;   /* infinite for parameters that the data do not determine */
} ol_covariance;

/* The arrays come from `pool`. */
ol_status ol_compute_covariance(ol_problem *problem, const double *x, ol_pool *pool,
                                ol_covariance *out, ol_error *err);
