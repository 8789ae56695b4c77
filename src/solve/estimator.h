/* Variance-reduced estimates of the gradient, and steps along them. Each is
 *   (a batch's gradient at x) - (the same batch's stale gradient) + base + l2 x,
 * and they differ in where the stale gradient is from, and how the base follows. The gradients
 * leave the l2 term out, since it is known exactly. */
#pragma once

#include "solve/lazy.h"
#include "solve/sampler.h"

typedef enum {
  OL_FROM_ANCHOR,   /* SVRG: from the latest snapshot, whose whole gradient is the base */
  OL_FROM_PREVIOUS, /* SARAH: from the previous iterate, whose estimate is the base */
  OL_FROM_TABLE     /* SAGA: from each row's latest visit; the base is their mean */
} ol_staleness;

typedef struct {
  ol_staleness staleness;
  ol_sampler sampler;
  ol_linear_model *model; /* the problem or its twin; NULL if there is neither */
  double row_share;       /* 1 / rows */
  bool is_twin;
  bool is_lazy;
  ol_lazy lazy;
  double *anchor, *base, *estimate;
  double *table; /* each row's stale slopes for a linear model, and else its stale gradient */
  double *fresh, *stale, *row_gradients;
  double *scores, *slopes, *stale_slopes, *weights, *changes; /* of a linear model's batch */
} ol_estimator;

/* In a method's `start`. `may_be_lazy` is false if the method reads the iterate at every step. */
ol_status ol_estimator_start(ol_estimator *self, ol_run *run, ol_staleness staleness,
                             bool may_be_lazy, ol_error *err);

/* Evaluates `here`, whose x is up to date, and makes it the anchor and its gradient the base. */
ol_status ol_estimator_snapshot(ol_estimator *self, ol_run *run, ol_error *err);

/* One update, on the next batch; or along the base alone, as just after a snapshot. */
ol_status ol_estimator_step(ol_estimator *self, ol_run *run, double lr, ol_error *err);
ol_status ol_estimator_step_on_base(ol_estimator *self, ol_run *run, double lr, ol_error *err);
