#include "methods/parts/marquardt.h"

#include "kernels/vector.h"
#include "linalg/product.h"

#define FIRST_DAMPING 1
/* How much of D is kept from step to step. A column that fades fast stays damped, so its parameter
 * does not run off; one that fades along a valley must not hold the others back. */
#define MEMORY 0.7
/* The share of a step at which the residuals' second derivative along it is differenced. */
#define PROBE 0.1
/* The largest acceleration that is trusted, relative to the velocity. */
#define MOST_BEND 0.3

bool ol_marquardt_fits(const ol_run *run) {
  return run->n <= 1000 && (double)run->n * (double)run->problem->residual_count <= 1e8;
}

void ol_marquardt_start(ol_run *run, ol_marquardt *method) {
  int64_t n = run->n, m = run->problem->residual_count, rank = ol_min(m, n);
  ol_pool *pool = &run->pool;
  method->m = m;
  method->rank = rank;
  if (isnan(method->damping))
    method->damping = FIRST_DAMPING;
  ol_run_keep(run, "damping", OL_FLOAT64, 1, &method->damping);
  ol_run_state(run, "column_norms", OL_FLOAT64, n, &method->scale);
  method->r = ol_pool_doubles(pool, m);
  method->bent = ol_pool_doubles(pool, m);
  method->jacobian = ol_pool_take_raw(pool, m * n, sizeof(double));
  method->left = ol_pool_take_raw(pool, rank * m, sizeof(double));
  method->right = ol_pool_doubles(pool, n * rank);
  method->singular = ol_pool_doubles(pool, rank);
  method->projected = ol_pool_doubles(pool, rank);
  method->weights = ol_pool_doubles(pool, rank);
  method->velocity = ol_pool_doubles(pool, n);
  method->step = ol_pool_doubles(pool, n);
}

void ol_marquardt_release(ol_marquardt *method) { ol_scratch_free(&method->scratch); }

static void project(const ol_marquardt *method, const double *r, double *projected) {
  ol_gemm(OL_FLOAT64, false, false, method->rank, 1, method->m, method->left, method->m, r, 1,
          false, projected, 1);
}

static ol_status factor(ol_run *run, ol_marquardt *method, ol_progress *progress, ol_error *err) {
  int64_t n = run->n, m = method->m;
  for (int64_t j = 0; j < n; j++) {
    double *column = method->jacobian + j * m, norm = ol_norm(m, column);
    ol_progress_weigh(run, progress, j, norm);
    method->scale[j] = fmax(method->scale[j] * MEMORY, norm);
    for (int64_t i = 0; i < m && norm > 0; i++)
      column[i] /= method->scale[j];
  }
  OL_TRY(ol_svd(n, m, method->jacobian, method->right, method->singular, method->left,
                &method->scratch, err));
  /* Rounding alone would otherwise move x along the null space. */
  double least = 4 * ol_gradient_epsilon(run->problem) * method->singular[0];
  for (int64_t k = 0; k < method->rank; k++)
    if (method->singular[k] <= least)
      method->singular[k] = 0;
  project(method, method->r, method->projected);
  return OL_OK;
}

/* Writes the damped step against the projected residuals, and gives its length in the norm D. */
static double solve(const ol_run *run, ol_marquardt *method, const double *projected,
                    double *step) {
  for (int64_t k = 0; k < method->rank; k++) {
    double s = method->singular[k];
    method->weights[k] = s > 0 ? -s * projected[k] / (s * s + method->damping) : 0;
  }
  for (int64_t j = 0; j < run->n; j++) {
    double scaled = ol_dot(method->rank, method->right + j * method->rank, method->weights);
    step[j] = method->scale[j] > 0 ? scaled / method->scale[j] : 0;
  }
  return ol_norm(method->rank, method->weights);
}

/* Of the velocity, whose weights are those of the last `solve`. */
static double predicted_decrease(const ol_marquardt *method) {
  double decrease = 0;
  for (int64_t k = 0; k < method->rank; k++) {
    double change = method->singular[k] * method->weights[k];
    decrease -= change * (method->projected[k] + change / 2);
  }
  return decrease;
}

/* Sets `step` to the velocity plus half the acceleration, and gives the latter's length. */
static ol_status accelerate(ol_run *run, ol_marquardt *method, double *length, ol_error *err) {
  int64_t n = run->n, m = method->m;
  ol_combine(n, 1, run->here.x, PROBE, method->velocity, run->trial.x);
  OL_TRY(ol_residuals(run->problem, run->trial.x, method->bent, NULL, err));
  ol_subtract(m, method->bent, method->r, method->bent);
  double *second = method->step;
  project(method, method->bent, second);
  for (int64_t k = 0; k < method->rank; k++)
    second[k] = 2 / PROBE * (second[k] / PROBE - method->singular[k] * method->weights[k]);
  *length = solve(run, method, second, method->step);
  ol_combine(n, 1, method->velocity, 0.5, method->step, method->step);
  return OL_OK;
}

static ol_status attempt_step(ol_run *run, ol_marquardt *method, const ol_progress *progress,
                              ol_attempt *attempt, ol_error *err) {
  double speed = solve(run, method, method->projected, method->velocity);
  *attempt = (ol_attempt){.step = method->velocity, .predicted = predicted_decrease(method)};
  /* Over a short step the difference would be rounding, and the valley is straight anyway. */
  double relative = ol_progress_relative(run, progress, method->velocity);
  if (method->geodesic && relative > cbrt(run->problem->epsilon)) {
    double acceleration;
    OL_TRY(accelerate(run, method, &acceleration, err));
    attempt->step = method->step;
    if (!(acceleration <= MOST_BEND * speed))
      return OL_OK;
  }
  return ol_progress_try(run, progress, attempt, err);
}

/* Damping may hide a weak direction's gain behind rounding, where no ratio could show it too high.
 */
static void expose_gain(const ol_run *run, ol_marquardt *method, const ol_progress *progress) {
  double epsilon = run->problem->epsilon, undamped = 0;
  double hidden = 1e3 * epsilon * (run->here.f + epsilon * progress->terms);
  for (int64_t k = 0; k < method->rank && method->singular[k] > 0; k++)
    undamped += method->projected[k] * method->projected[k] / 2;
  for (; method->damping > 0; method->damping /= 10) {
    solve(run, method, method->projected, method->velocity);
    if (predicted_decrease(method) >= fmin(hidden, undamped / 100))
      return;
  }
}

ol_status ol_marquardt_step(ol_run *run, ol_marquardt *method, ol_progress *progress, bool *moved,
                            ol_error *err) {
  *moved = false;
  ol_progress_measure(run, progress);
  OL_TRY(ol_residuals(run->problem, run->here.x, method->r, method->jacobian, err));
  if (!ol_all_finite(run->n * method->m, method->jacobian))
    return OL_OK;
  OL_TRY(factor(run, method, progress, err));
  expose_gain(run, method, progress);

  for (double growth = 2;; growth = fmin(2 * growth, 16)) {
    ol_attempt attempt;
    OL_TRY(attempt_step(run, method, progress, &attempt, err));
    if (attempt.lost)
      return OL_OK;
    if (attempt.ratio >= OL_ACCEPTABLE) {
      /* Nielsen's update (1999). */
      method->damping *= fmax(1.0 / 3, 1 - pow(2 * attempt.ratio - 1, 3));
      ol_progress_accept(run, progress, &attempt);
      *moved = true;
      return OL_OK;
    }
    /* Damping far below every singular value changes nothing. */
    double weakest = method->singular[0];
    for (int64_t k = 1; k < method->rank && method->singular[k] > 0; k++)
      weakest = method->singular[k];
    method->damping = fmax(growth * method->damping, fmax(0.1 * weakest * weakest, 1e-300));
  }
}
