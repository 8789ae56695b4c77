#include "methods/parts/until_guilty.h"

#include "core/clock.h"
#include "kernels/vector.h"

#include <math.h>

/* A run keeps its iterates, in up to this many doubles, or for at least a few steps. */
#define MOST_KEPT (1 << 24)
#define LEAST_STEPS 16
#define MOST_STEPS 100000

enum { SUSPECT, GRADIENT, SCRATCH_VECTORS };

static int64_t step_size(const ol_trial *trial) { return 3 * trial->problem->size + 2; }

static double *scratch(const ol_trial *trial, int which) {
  return trial->memory + which * trial->problem->size;
}

void ol_trial_release(ol_trial *trial) { ol_free(trial->memory); }

ol_trial_step ol_trial_at(const ol_trial *trial, int64_t j) {
  int64_t n = trial->problem->size;
  double *at = scratch(trial, SCRATCH_VECTORS) + j * step_size(trial);
  return (ol_trial_step){at, at + n, at + 2 * n, at + 3 * n, at + 3 * n + 1};
}

static ol_status make_room(ol_trial *trial, int64_t j, ol_error *err) {
  int64_t needed = SCRATCH_VECTORS * trial->problem->size + (j + 1) * step_size(trial);
  OL_TRY(ol_reserve(&trial->memory, needed, sizeof(double), err));
  trial->suspect = scratch(trial, SUSPECT);
  return OL_OK;
}

static double distance_squared(const ol_trial *trial, const double *a, const double *b) {
  return pow(ol_distance(trial->problem->size, a, b), 2);
}

static double regularized(const ol_trial *trial, const double *x, double f) {
  return f + trial->weight * distance_squared(trial, x, ol_trial_at(trial, 0).y);
}

/* Turns f's gradient at x into F's, in the scratch vector, and gives its norm. */
static double regularize_gradient(const ol_trial *trial, const double *x, const double *g) {
  int64_t n = trial->problem->size;
  const double *p = ol_trial_at(trial, 0).y;
  double *out = scratch(trial, GRADIENT);
  for (int64_t i = 0; i < n; i++)
    out[i] = g[i] + 2 * trial->weight * (x[i] - p[i]);
  return ol_norm(n, out);
}

static double slack(const ol_trial *trial) {
  return 8 * trial->problem->epsilon * fabs(*ol_trial_at(trial, 0).y_value);
}

/* What a gradient step gains at least, in an order that keeps a tiny or huge slope in range. */
static double gain_of(const ol_trial *trial, double slope) {
  return slope / trial->smoothness * slope / 2;
}

/* Steps from x, where f is `f`, against the scratch gradient. The practical variant doubles the
 * smoothness until F falls as it promises. */
static ol_status descend(ol_trial *trial, const double *x, double f, double slope, double *to,
                         double *value, ol_error *err) {
  for (;;) {
    ol_combine(trial->problem->size, 1, x, -1 / trial->smoothness, scratch(trial, GRADIENT), to);
    OL_TRY(ol_value(trial->problem, to, value, err));
    double promised = regularized(trial, x, f) - gain_of(trial, slope);
    if (!trial->practical || regularized(trial, to, *value) <= promised + slack(trial) ||
        distance_squared(trial, x, to) == 0 || isinf(trial->smoothness))
      return OL_OK;
    trial->smoothness *= 2;
    trial->end = OL_TRIAL_ROUGH;
  }
}

static ol_witness compare(const ol_trial *trial, const double *u, double u_value, int64_t j) {
  ol_trial_step v = ol_trial_at(trial, j);
  double above_tangent = u_value - *v.x_value;
  for (int64_t i = 0; i < trial->problem->size; i++)
    above_tangent -= v.x_gradient[i] * (u[i] - v.x[i]);
  double square = distance_squared(trial, u, v.x);
  return (ol_witness){u, v.x, u_value,
                      square > 0 ? -2 * (above_tangent + slack(trial)) / square : NAN};
}

ol_witness ol_trial_witness(const ol_trial *trial, int64_t index) {
  ol_trial_step at = ol_trial_at(trial, index / 2);
  return index % 2 == 0 ? compare(trial, at.y, *at.y_value, index / 2)
                        : compare(trial, trial->suspect, trial->suspect_value, index / 2);
}

static void raise_alarm(ol_trial *trial, ol_trial_step at) {
  ol_copy(trial->problem->size, at.y, trial->suspect);
  trial->suspect_value = *at.y_value;
  trial->end = OL_TRIAL_ALARM;
}

/* Holds y_t to the rate that strong convexity would guarantee. */
static ol_status certify(ol_trial *trial, int64_t t, ol_error *err) {
  ol_trial_step first = ol_trial_at(trial, 0), now = ol_trial_at(trial, t);
  if (!(regularized(trial, now.y, *now.y_value) <= *first.y_value + slack(trial))) {
    raise_alarm(trial, first);
    return OL_OK;
  }
  double *gradient = scratch(trial, GRADIENT), *z = trial->suspect;
  OL_TRY(ol_gradient(trial->problem, now.y, NULL, gradient, err));
  double slope = regularize_gradient(trial, now.y, gradient);
  OL_TRY(descend(trial, now.y, *now.y_value, slope, z, &trial->suspect_value, err));
  if (trial->end == OL_TRIAL_ROUGH)
    return OL_OK;
  double potential = *first.y_value - regularized(trial, z, trial->suspect_value) + slack(trial) +
                     trial->convexity / 2 * distance_squared(trial, z, first.y);
  double rate = sqrt(trial->convexity / trial->smoothness);
  /* What rounding drops from a step, no later step can take either. */
  double usable = trial->smoothness * ol_distance(trial->problem->size, z, now.y);
  if (!(gain_of(trial, slope) <= potential * exp(-(double)t * rate)))
    trial->end = OL_TRIAL_ALARM;
  else if (fmin(slope, usable) <= trial->tolerance)
    trial->end = OL_TRIAL_SOLVED;
  return OL_OK;
}

static ol_status take_step(ol_trial *trial, int64_t t, ol_error *err) {
  int64_t n = trial->problem->size;
  OL_TRY(make_room(trial, t, err));
  ol_trial_step last = ol_trial_at(trial, t - 1), now = ol_trial_at(trial, t);
  double slope = regularize_gradient(trial, last.x, last.x_gradient);
  OL_TRY(descend(trial, last.x, *last.x_value, slope, now.y, now.y_value, err));
  trial->steps = t;
  if (trial->end == OL_TRIAL_TOO_LONG)
    OL_TRY(certify(trial, t, err));
  if (trial->end != OL_TRIAL_TOO_LONG)
    return OL_OK;

  double q = sqrt(trial->smoothness / trial->convexity), momentum = (q - 1) / (q + 1);
  ol_subtract(n, now.y, last.y, now.x);
  ol_combine(n, 1, now.y, momentum, now.x, now.x);
  OL_TRY(ol_gradient(trial->problem, now.x, now.x_value, now.x_gradient, err));
  if (!isfinite(*now.x_value) || !ol_all_finite(n, now.x_gradient)) {
    raise_alarm(trial, now);
  } else if (trial->practical &&
             compare(trial, now.y, *now.y_value, t).concavity > 2 * trial->weight) {
    raise_alarm(trial, now);
  }
  return OL_OK;
}

ol_status ol_trial_run(ol_trial *trial, const double *p, double f, const double *g, ol_error *err) {
  int64_t n = trial->problem->size;
  OL_TRY(make_room(trial, 0, err));
  ol_trial_step first = ol_trial_at(trial, 0);
  ol_copy(n, p, first.x);
  ol_copy(n, p, first.y);
  ol_copy(n, g, first.x_gradient);
  *first.x_value = *first.y_value = f;

  int64_t most = ol_min(MOST_STEPS, ol_max(LEAST_STEPS, MOST_KEPT / step_size(trial)));
  trial->end = OL_TRIAL_TOO_LONG;
  for (int64_t t = 1; t <= most && trial->end == OL_TRIAL_TOO_LONG; t++)
    if (trial->deadline > 0 && ol_clock() >= trial->deadline)
      trial->end = OL_TRIAL_LATE;
    else
      OL_TRY(take_step(trial, t, err));
  return OL_OK;
}
