/* The default method's stage for objectives with kinks (abs, max, branches), where Newton's model
 * fails: BFGS with a weak Wolfe search, which learns a ridge as a huge curvature (Lewis and
 * Overton, 2013), and a test of stationarity that needs no gradient to be small. */
#pragma once

#include "methods/default/hull.h"
#include "methods/parts/progress.h"

typedef struct {
  double *inverse;  /* BFGS's estimate of the inverse Hessian */
  int64_t started;  /* set it to 0 to start anew */
  ol_iterate base;  /* where BFGS is, on the objective's extension (extension.h) */
  double steepness; /* of that extension */
  ol_iterate visited;
  double *direction, *change, *image;
  ol_hull hull;
} ol_kinks;

/* The runs of BFGS in a row that must find nothing before a point is judged. */
enum { OL_FRUITLESS_RUNS = 3 };

bool ol_kinks_fit(const ol_run *run);
void ol_kinks_start(ol_run *run, ol_kinks *method);
void ol_kinks_release(ol_kinks *method);

/* Advances the run, unless BFGS breaks down before it finds a lower point. */
ol_status ol_kinks_step(ol_run *run, ol_kinks *method, ol_progress *progress, bool *moved,
                        ol_error *err);

/* For a run that has stalled without a `tol`: it has converged after all if gradients near `here`
 * have 0 in their convex hull (Goldstein, 1977). */
ol_status ol_kinks_judge(ol_run *run, ol_kinks *method, const ol_progress *progress, ol_error *err);
