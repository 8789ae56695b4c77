/* The Hessian at `here` in units that make its entries at most 1, where the scales of the unknowns
 * and of f no longer decide what counts as singular, and Newton's step from it. Under a box or an
 * L1 penalty it covers the variables that are free to move. */
#pragma once

#include "linalg/dense.h"
#include "methods/parts/progress.h"

typedef struct {
  double *hessian, *gradient; /* with the penalty's part; 0 for a held variable */
  double *low, *high;         /* how far each variable may go before it meets a bound or a kink */
  double *slope;              /* the penalty's gradient in that range */
  bool *held;
  double *unit; /* the balanced matrix is H_ij / (unit_i unit_j) */

  bool finite;
  bool definite;   /* by a safe margin */
  bool convex;     /* no eigenvalue is negative beyond rounding */
  double *newton;  /* -|H|^-1 g, less the part that only rounding asks for */
  double decrease; /* what the model gains by that step */

  double *values, *vectors; /* balanced eigenpairs, ascending, in rows; unless `definite` */
  double *scaled_gradient;
  ol_scratch scratch;
} ol_balanced;

/* Whether the run's `prox` or `set`, if any, is one that this covers. */
bool ol_balanced_covers(const ol_run *run);

void ol_balanced_start(ol_run *run, ol_balanced *model);
void ol_balanced_release(ol_balanced *model);

/* Evaluates the Hessian at `here`, fills in all the above, and brings `progress` up to date. */
ol_status ol_balanced_update(ol_run *run, ol_balanced *model, ol_progress *progress, ol_error *err);
/* Fills in `values` and `vectors` for a definite matrix too. */
ol_status ol_balanced_decompose(const ol_run *run, ol_balanced *model, ol_error *err);

/* Whether each entry of the gradient is no more than a change of x by `share` of `sizes` makes. */
bool ol_balanced_explains(const ol_run *run, const ol_balanced *model, const double *sizes,
                          double share);
