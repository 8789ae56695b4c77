/* The default method's main stage: Newton steps in a trust region that is fitted to the units of
 * the unknowns. */
#pragma once

#include "linalg/subproblem.h"
#include "methods/default/balanced.h"

enum {
  OL_REGION_RELATIVE, /* each unknown may change by the same share of its size */
  OL_REGION_CURVED,   /* each may change the value equally, by the Hessian's diagonal */
  OL_REGION_ROUND,    /* each may change by the same amount */
  OL_REGION_SHAPES
};

typedef struct {
  int64_t shape;
  int64_t surprised; /* it has met negative curvature, or had a step refused */
  ol_balanced model;
  ol_subproblem *subproblem;
  double *metric; /* the region is |metric * step| <= radius */
  double radius;  /* 0 until the first step */
  double *matrix, *gradient;
  ol_iterate longer;
  double *step; /* between iterations, the last one */
  struct {
    double bend;       /* the change of slope along it */
    double model_bend; /* what the Hessian at its start promised */
    double predicted;  /* its decrease; 0 if there is no last step */
    double streak;     /* whole steps in a row that gained more than they promised */
  } last;
} ol_scaled_newton;

ol_status ol_scaled_newton_start(ol_run *run, ol_scaled_newton *method, ol_error *err);
void ol_scaled_newton_release(ol_scaled_newton *method);
void ol_scaled_newton_forget(const ol_run *run, ol_scaled_newton *method);

/* From a `model` that is up to date. Advances the run, unless no step gives a better point. */
ol_status ol_scaled_newton_step(ol_run *run, ol_scaled_newton *method, ol_progress *progress,
                                bool *moved, ol_error *err);

/* Whether the slope changed over the last step by far more than the Hessians at its ends explain,
 * and the gradient is too large for that to be rounding. */
bool ol_scaled_newton_crossed_kink(const ol_run *run, const ol_scaled_newton *method,
                                   const ol_progress *progress);
