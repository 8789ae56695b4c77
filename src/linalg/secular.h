/* Finds the multiplier of a trust-region or cubic subproblem, for any form of H that can be
 * factored with a shift (after Moré and Sorensen, 1983). */
#pragma once

#include "linalg/subproblem.h"

/* What holds the step back: |s| <= radius, or, if `sigma` is positive, the cubic term. */
typedef struct {
  double radius, sigma;
} ol_restraint;

typedef struct ol_shifted_system ol_shifted_system;
struct ol_shifted_system {
  int64_t size;
  const double *diagonal; /* of H */
  double norm;            /* no eigenvalue of H is larger in magnitude */
  double blur;            /* every entry carries the rounding error of a number of this size */
  /* Factors scale H + shift I, and says whether that is positive definite. */
  bool (*factor)(ol_shifted_system *self, double scale, double shift);
  /* Overwrites b, by the last factorization. */
  void (*solve)(const ol_shifted_system *self, double *b);
};

enum { OL_SECULAR_VECTORS = 4 };

/* Sets s, and the `lambda` and `hard_case` of `step`. `work` holds OL_SECULAR_VECTORS vectors. */
void ol_solve_secular(ol_shifted_system *system, const double *g, ol_restraint restraint,
                      double *work, double *s, ol_step *step);

/* Fills in the `norm` and `value` of a step that solves (H + lambda I) s = -g. */
void ol_describe_step(int64_t n, const double *g, const double *s, ol_restraint restraint,
                      ol_step *step);
