/* The uncertainty of fitted parameters. The arrays come from `pool`. */
#pragma once

#include "problem/problem.h"

typedef struct {
  int64_t rank, dof;
  double residual_deviation; /* s */
  double *matrix, *errors;   /* infinite for parameters that the data do not determine */
} ol_covariance;

/* For least squares: s^2 (J'J)^-1, where s^2 = |r|^2 / dof. */
ol_status ol_compute_covariance(ol_problem *problem, const double *x, ol_pool *pool,
                                ol_covariance *out, ol_error *err);

/* For a negative log-likelihood at its minimum: the inverse Hessian, of a finite sum's total. `dof`
 * is -1, and `residual_deviation` NaN. */
ol_status ol_likelihood_covariance(ol_problem *problem, const double *x, ol_pool *pool,
                                   ol_covariance *out, ol_error *err);
