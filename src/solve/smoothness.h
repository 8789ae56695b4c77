/* How smooth a finite sum's batches are near a point, measured off the counters. */
#pragma once

#include "solve/method.h"

typedef struct {
  int64_t batch;
  double *steepest; /* the direction of greatest curvature so far; NULL for batches of one row */
  double *scratch;
} ol_smoothness;

/* In a method's `start`; the caller checks the pool. */
void ol_smoothness_start(ol_smoothness *self, ol_run *run, int64_t batch);

/* Estimates the expected smoothness L (Gower et al., 2019), the least with
 *   E |g(x) - g(y)|^2 <= L E (g(x) - g(y)) . (x - y)
 * for a batch's gradient g, between `here`, which is evaluated, and y. If y is NULL or the same, it
 * takes a point a little downhill. It gives 0 or NaN where it sees no curvature. */
ol_status ol_smoothness_estimate(ol_smoothness *self, ol_run *run, const double *y, double *l,
                                 ol_error *err);
