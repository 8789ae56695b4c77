/* Nesterov's method on F(x) = f(x) + weight |x - p|^2, from p, run as if F were strongly convex
 * until its own progress proves otherwise (Carmon, Duchi, Hinder and Sidford, 2017). */
#pragma once

#include "problem/problem.h"

typedef enum {
  OL_TRIAL_SOLVED,   /* F's gradient is within the tolerance at the last y */
  OL_TRIAL_ALARM,    /* progress was too slow for a convex F */
  OL_TRIAL_ROUGH,    /* a gradient step showed the smoothness to be too small, and raised it */
  OL_TRIAL_TOO_LONG, /* there is no room for more iterates */
  OL_TRIAL_LATE,     /* the deadline has come */
} ol_trial_end;

/* Step j of the run. Values and the gradient are those of f, not F. */
typedef struct {
  double *x, *y, *x_gradient;
  double *x_value, *y_value;
} ol_trial_step;

/* It starts as {0}. */
typedef struct {
  ol_problem *problem;
  double weight, convexity, smoothness, tolerance;
  double deadline; /* by ol_clock, if it is positive */
  bool practical;  /* checks the smoothness, and convexity between x and y, at every step */

  ol_trial_end end;
  int64_t steps;   /* the last y is that of this step; x is known for the steps before it */
  double *suspect; /* after an alarm, the paper's w */
  double suspect_value;

  double *memory; /* scratch vectors, then the steps */
} ol_trial;

void ol_trial_release(ol_trial *trial);

/* `f` and `g` are the value and gradient at p. */
ol_status ol_trial_run(ol_trial *trial, const double *p, double f, const double *g, ol_error *err);
ol_trial_step ol_trial_at(const ol_trial *trial, int64_t j);

/* A pair (u, v = x_j), and the curvature -2 (f(u) - f(v) - g(v).(u - v)) / |u - v|^2 that it shows.
 * F is not `convexity`-strongly convex if that exceeds 2 weight - convexity. */
typedef struct {
  const double *u, *v;
  double u_value, concavity;
} ol_witness;

/* Candidate `index` of the 2 `steps`, in the paper's order. Its concavity is NaN if u = v. */
ol_witness ol_trial_witness(const ol_trial *trial, int64_t index);
