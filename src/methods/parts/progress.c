#include "methods/parts/progress.h"

#include "kernels/vector.h"
#include "methods/parts/iterate.h"
#include "solve/sphere.h"

#include <stdlib.h>

/* How many rounding units of error a computed value may carry. */
#define ROUNDINGS 256
/* Steps without gain that end a run: a few short ones, or many long ones. */
#define SHORT_IDLE_STEPS 2
#define LONG_IDLE_STEPS 100
#define VANISHED_STEPS 4

void ol_progress_start(ol_run *run, ol_progress *progress, const char *const names[2]) {
  progress->typical = ol_pool_doubles(&run->pool, run->n);
  ol_run_state(run, names[0], OL_FLOAT64, run->n, &progress->reach);
  ol_run_keep(run, names[1], OL_FLOAT64, sizeof progress->seen / sizeof(double), &progress->seen);
  ol_progress_forget(progress);
}

void ol_progress_forget(ol_progress *progress) {
  progress->seen.lowest = progress->seen.least_predicted = INFINITY;
  progress->seen.last_predicted = progress->seen.idleness = progress->seen.vanished =
      progress->seen.noise = 0;
}

void ol_progress_measure(const ol_run *run, ol_progress *progress) {
  progress->terms = progress->magnitude = 0;
  for (int64_t i = 0; i < run->n; i++) {
    double size = fabs(run->here.x[i]);
    double reach = fmin(1, fmax(progress->reach[i], fmax(size, fabs(run->x0[i]))));
    progress->reach[i] = reach;
    progress->typical[i] = reach > 0 ? fmax(size, reach) : 1;
  }
}

void ol_progress_weigh(const ol_run *run, ol_progress *progress, int64_t i, double root) {
  double actual = root * run->here.x[i], typical = root * progress->typical[i];
  progress->terms += actual * actual;
  progress->magnitude += typical * typical;
}

double ol_progress_relative(const ol_run *run, const ol_progress *progress, const double *step) {
  double largest = 0;
  for (int64_t i = 0; i < run->n; i++)
    largest = fmax(largest, fabs(step[i]) / progress->typical[i]);
  return largest;
}

double ol_progress_value_noise(const ol_run *run, const ol_progress *progress) {
  /* A sum of squares carries the rounding of its terms times their size. */
  double f = fabs(run->here.f), epsilon = run->problem->epsilon, terms = progress->terms;
  return 32 * epsilon * (f + sqrt(f) * sqrt(terms) + epsilon * terms) + progress->seen.noise;
}

/* Whether a step with this gain changes no more than the last quarter of x's digits. */
static bool is_minute(const ol_run *run, double predicted, double terms) {
  return predicted <= pow(run->problem->epsilon, 1.5) * terms;
}

static int ascending(const void *a, const void *b) {
  double left = *(const double *)a, right = *(const double *)b;
  return (left > right) - (left < right);
}

ol_status ol_progress_measure_noise(ol_run *run, ol_progress *progress, ol_error *err) {
  enum { SAMPLES = 16 };
  double errors[SAMPLES], gaps[SAMPLES - 1], reach = ROUNDINGS * run->problem->epsilon;
  for (int k = 0; k < SAMPLES; k++) {
    double linear = run->here.f, *x = run->trial.x;
    for (int64_t i = 0; i < run->n; i++) {
      x[i] = run->here.x[i] + reach * ol_rng_normal(run->rng) * progress->typical[i];
      linear += run->here.g[i] * (x[i] - run->here.x[i]);
    }
    OL_TRY(ol_run_value(run, x, &errors[k], err));
    errors[k] = isfinite(errors[k]) ? errors[k] - linear : 0;
  }
  /* Noise scatters the values, but a jump in the objective only splits them. So the widest gap
   * counts only if rounding at the scale of the run could make it. */
  qsort(errors, SAMPLES, sizeof *errors, ascending);
  ol_subtract(SAMPLES - 1, errors + 1, errors, gaps);
  qsort(gaps, SAMPLES - 1, sizeof *gaps, ascending);
  double widest = gaps[SAMPLES - 2];
  progress->seen.noise =
      16 * (widest <= reach * progress->seen.greatest_gain ? widest : gaps[SAMPLES - 4]);
  return OL_OK;
}

static double ratio_of(const ol_run *run, const ol_progress *progress, const ol_attempt *attempt) {
  const ol_iterate *here = &run->here, *trial = &run->trial;
  double fall = here->f - trial->f, predicted = attempt->predicted;
  double unit = ROUNDINGS * run->problem->epsilon;
  double rounding = unit * fabs(here->f);
  double cancellation = rounding + unit * progress->magnitude + progress->seen.noise;
  double stake = fmax(fabs(fall), predicted);
  if (stake > cancellation)
    return fall / predicted;

  double slopes =
      ol_slope_along(run, here, attempt->step) + ol_slope_along(run, trial, attempt->step);
  double by_gradients = -(slopes / 2 + attempt->penalty) / predicted;
  if (stake <= rounding)
    return by_gradients;
  /* The values may be sound or may have cancelled. Gradients that bear the model out decide. */
  return fabs(by_gradients - 1) < 0.25 ? by_gradients : fall / predicted;
}

ol_status ol_progress_judge(ol_run *run, const ol_progress *progress, ol_attempt *attempt,
                            ol_error *err) {
  ol_iterate *trial = &run->trial;
  double epsilon = run->problem->epsilon;
  if (ol_run_follows_sphere(run))
    ol_project(run->prox, trial->x, NULL);
  if (run->problem->dtype == OL_FLOAT32)
    for (int64_t i = 0; i < run->n; i++)
      trial->x[i] = (float)trial->x[i];
  ol_subtract(run->n, trial->x, run->here.x, attempt->step);
  double relative = ol_progress_relative(run, progress, attempt->step);
  attempt->ratio = -INFINITY;
  attempt->lost = relative == 0 || !(attempt->predicted > 0);
  if (attempt->lost || !ol_all_finite(run->n, trial->x))
    return OL_OK;

  trial->evaluated = false;
  OL_TRY(ol_run_evaluate(run, trial, err));
  if (ol_iterate_is_finite(run->n, trial))
    attempt->ratio = ratio_of(run, progress, attempt);
  else if (trial->f == -INFINITY)
    attempt->ratio = 1; /* the driver will call the problem unbounded */
  bool unresolved = attempt->predicted <= epsilon * fabs(run->here.f) &&
                    is_minute(run, attempt->predicted, progress->magnitude);
  if (!(attempt->ratio >= OL_ACCEPTABLE))
    attempt->lost = unresolved || relative < epsilon * epsilon;
  return OL_OK;
}

ol_status ol_progress_try(ol_run *run, const ol_progress *progress, ol_attempt *attempt,
                          ol_error *err) {
  ol_combine(run->n, 1, run->here.x, 1, attempt->step, run->trial.x);
  return ol_progress_judge(run, progress, attempt, err);
}

void ol_progress_accept(ol_run *run, ol_progress *progress, const ol_attempt *attempt) {
  double epsilon = run->problem->epsilon, f = run->trial.f, predicted = attempt->predicted;
  double lowest = fmin(progress->seen.lowest, run->here.f);
  /* Noise alone often makes one minute gain a little smaller than the last. */
  bool minute = is_minute(run, predicted, progress->terms);
  bool converges = predicted < (minute ? 0.02 : 0.7) * progress->seen.least_predicted;
  if (f < lowest - ol_progress_value_noise(run, progress) / 8 || converges) {
    progress->seen.least_predicted = predicted;
    progress->seen.idleness = 0;
  } else {
    bool is_short = predicted <= 1e6 * epsilon * progress->magnitude;
    bool widens =
        fabs(attempt->ratio - 1) <= 0.1 && predicted > 1.5 * progress->seen.last_predicted;
    bool is_noise = minute ? !widens : is_short && fabs(attempt->ratio - 1) > 0.1;
    progress->seen.idleness += 1.0 / (is_noise ? SHORT_IDLE_STEPS : LONG_IDLE_STEPS);
  }
  /* Toward a singular minimum at 0, every step gains until the value underflows. */
  bool vanished = predicted < progress->seen.last_predicted &&
                  ol_progress_relative(run, progress, attempt->step) < epsilon * sqrt(epsilon);
  progress->seen.vanished = vanished ? progress->seen.vanished + 1 : 0;
  progress->seen.last_predicted = predicted;
  progress->seen.greatest_gain = fmax(progress->seen.greatest_gain, predicted);
  progress->seen.lowest = fmin(lowest, f);
  ol_run_advance(run, true);
}

bool ol_progress_exhausted(const ol_progress *progress) {
  return progress->seen.idleness > 0.999 || progress->seen.vanished >= VANISHED_STEPS;
}

double ol_next_radius(double radius, double length, double ratio) {
  if (!(ratio >= 0.25))
    return fmin(radius, length) / 4;
  return ratio > 0.75 ? fmax(radius, 2 * length) : radius;
}
