/* A Hessian in the units that suit its variables: A = D H D, with rows of about equal size. It has
 * as many negative, zero and positive eigenvalues as H (Sylvester's law of inertia), and rounding
 * does not swamp those that were small only through the units. */
#pragma once

#include "linalg/dense.h"

typedef struct {
  int64_t size;
  const double *hessian;
  double *units; /* the diagonal of D: powers of two */
  bool uniform;  /* all units are the same */
  bool *empty;   /* rows of zeros */
  double *matrix;
  double *values, *vectors; /* of A, a vector in each row; the caller fills them */
  ol_scratch scratch;       /* the caller frees it */
} ol_balanced;

/* With `uniform`, only the overall scale changes. */
ol_status ol_balance(int64_t n, const double *hessian, bool uniform, ol_pool *pool,
                     ol_balanced *out, ol_error *err);

/* Replaces the n by n matrix M with D M D. */
void ol_balance_like(const ol_balanced *balanced, double *matrix);

/* The ascending eigenvalues of H, and its eigenvectors in rows unless `vectors` is NULL. */
ol_status ol_unbalanced_eigenpairs(ol_balanced *balanced, double *values, double *vectors,
                                   ol_error *err);
/* Recomputes the eigenvalues of H that are small beside the largest, from the inverse. It needs the
 * eigenvectors of A, which must be regular, and room for n (2 n + 1) doubles. */
ol_status ol_refine_small_eigenvalues(ol_balanced *balanced, double *values, double *work,
                                      ol_error *err);
