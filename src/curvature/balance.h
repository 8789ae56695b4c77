/* A Hessian in the units that suit its variables: A = D H D, with rows of about equal size. It has
 * as many negative, zero and positive eigenvalues as H (Sylvester's law of inertia), and rounding
 * does not swamp those that were small only through the units. */
#pragma once

#include "kernels/rng.h"
#include "linalg/dense.h"
#include "linalg/operator.h"

typedef struct {
  int64_t size;
  const double *hessian;
  double *units; /* the diagonal of D: powers of two */
  bool uniform;  /* all units are the same */
  bool *empty;   /* rows of zeros */
  double *matrix;
  double *values, *vectors; /* of A, a vector in each row; the caller fills them */
  ol_scratch scratch;       /* the caller frees it */
} ol_balanced_form;

/* With `uniform`, only the overall scale changes. */
ol_status ol_balance(int64_t n, const double *hessian, bool uniform, ol_pool *pool,
                     ol_balanced_form *out, ol_error *err);

/* Replaces the n by n matrix M with D M D. */
void ol_balance_like(const ol_balanced_form *balanced, double *matrix);

/* The ascending eigenvalues of H, and its eigenvectors in rows unless `vectors` is NULL. */
ol_status ol_unbalanced_eigenpairs(ol_balanced_form *balanced, double *values, double *vectors,
                                   ol_error *err);
/* Recomputes the eigenvalues of H that are small beside the largest, from the inverse. It needs the
 * eigenvectors of A, which must be regular, and room for n (2 n + 1) doubles. */
ol_status ol_refine_small_eigenvalues(ol_balanced_form *balanced, double *values, double *work,
                                      ol_error *err);

/* The same for a Hessian that is known by its products. The caller sets its fields. */
typedef struct {
  ol_operator hessian;
  double *units, *scaled; /* the latter is scratch */
  ol_rng *rng;
} ol_balanced_products;

/* Sets the units from a dozen products with random signs, and says whether they differ enough to
 * matter. `work` holds three vectors. */
ol_status ol_balance_products(ol_balanced_products *balanced, double *work, bool *uneven,
                              ol_error *err);
/* D H D. It lives as long as `*balanced` does. */
ol_operator ol_balanced_operator(ol_balanced_products *balanced);
