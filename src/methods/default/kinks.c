#include "methods/default/kinks.h"

#include "core/rng.h"
#include "kernels/vector.h"
#include "methods/parts/iterate.h"

/* No search can leave a point that lies exactly on a ridge, so BFGS starts this far from it. */
#define OFFSET 1e-3
#define SEARCH_STEPS 60
#define ARMIJO 1e-4
#define FLATNESS 0.5
/* The test of the hull costs the fourth power of the unknowns. */
#define HULL_LIMIT 200

void ol_kinks_start(ol_run *run, ol_kinks *method) {
  int64_t n = run->n;
  ol_run_state(run, "kink_inverse", OL_FLOAT64, n * n, &method->inverse);
  ol_run_keep(run, "kink_started", OL_INT64, 1, &method->started);
  double **vectors[] = {&method->direction, &method->change, &method->image};
  for (int i = 0; i < OL_COUNT(vectors); i++)
    *vectors[i] = ol_pool_doubles(&run->pool, n);
  ol_iterate_take(run, &method->base);
  if (n <= HULL_LIMIT)
    ol_hull_start(&method->hull, n, &run->pool);
}

void ol_kinks_release(ol_kinks *method) { ol_hull_release(&method->hull); }

/* Evaluates `trial` at x + step direction. Its value is infinite unless all is finite. */
static ol_status visit(ol_run *run, const double *x, double step, const double *direction,
                       ol_error *err) {
  ol_iterate *trial = &run->trial;
  ol_combine(run->n, 1, x, step, direction, trial->x);
  trial->evaluated = false;
  OL_TRY(ol_run_evaluate(run, trial, err));
  if (!ol_iterate_is_finite(run->n, trial))
    trial->f = INFINITY;
  return OL_OK;
}

static void multiply(int64_t n, const double *matrix, const double *v, double *product) {
  for (int64_t i = 0; i < n; i++)
    product[i] = ol_dot(n, matrix + i * n, v);
}

static ol_status begin(ol_run *run, ol_kinks *method, const double *typical, ol_error *err) {
  int64_t n = run->n;
  for (int64_t i = 0; i < n; i++)
    method->direction[i] = ol_rng_normal(run->rng) * typical[i];
  OL_TRY(visit(run, run->here.x, OFFSET, method->direction, err));
  ol_iterate_copy(n, isfinite(run->trial.f) ? &run->trial : &run->here, &method->base);

  for (int64_t i = 0; i < n; i++)
    method->image[i] = method->base.g[i] * typical[i];
  double scale = 0.1 / ol_norm(n, method->image);
  ol_fill(n * n, 0, method->inverse);
  for (int64_t i = 0; i < n; i++)
    method->inverse[i * n + i] = scale * typical[i] * typical[i];
  method->started = true;
  return OL_OK;
}

/* Leaves a lower point in `trial` if there is one, where possible one at which the slope has risen.
 */
static ol_status search(ol_run *run, ol_kinks *method, bool *found, ol_error *err) {
  const ol_iterate *base = &method->base;
  double slope = ol_dot(run->n, base->g, method->direction);
  double low = 0, high = INFINITY, step = 1;
  for (int i = 0; i < SEARCH_STEPS && slope < 0; i++) {
    OL_TRY(visit(run, base->x, step, method->direction, err));
    if (!(run->trial.f < base->f + ARMIJO * step * slope)) {
      high = step;
      if (base->f + step * slope == base->f)
        break;
    } else if (ol_dot(run->n, run->trial.g, method->direction) < FLATNESS * slope) {
      low = step;
    } else {
      *found = true;
      return OL_OK;
    }
    step = isfinite(high) ? (low + high) / 2 : 2 * step;
  }
  *found = low > 0;
  return *found ? visit(run, base->x, low, method->direction, err) : OL_OK;
}

/* The BFGS update for the move from `base` to `trial`, which it leaves in `direction`. */
static void learn(const ol_run *run, ol_kinks *method) {
  int64_t n = run->n;
  double *s = method->direction, *y = method->change, *image = method->image;
  ol_subtract(n, run->trial.x, method->base.x, s);
  ol_subtract(n, run->trial.g, method->base.g, y);
  double sy = ol_dot(n, s, y);
  if (!(sy > 0))
    return;
  multiply(n, method->inverse, y, image);
  ol_combine(n, (1 + ol_dot(n, y, image) / sy) / (2 * sy), s, -1 / sy, image, image);
  for (int64_t i = 0; i < n; i++)
    for (int64_t j = 0; j < n; j++)
      method->inverse[i * n + j] += s[i] * image[j] + image[i] * s[j];
}

ol_status ol_kinks_step(ol_run *run, ol_kinks *method, ol_progress *progress, bool *moved,
                        ol_error *err) {
  int64_t n = run->n;
  double epsilon = run->problem->epsilon;
  *moved = false;
  ol_progress_measure(run, progress);
  if (method->started)
    ol_iterate_copy(n, &run->here, &method->base);
  else
    OL_TRY(begin(run, method, progress->typical, err));

  for (int64_t i = 0; i < 200 + 50 * n && !*moved; i++) {
    multiply(n, method->inverse, method->base.g, method->direction);
    ol_scale(n, -1, method->direction, method->direction);
    bool found;
    OL_TRY(search(run, method, &found, err));
    if (!found)
      break;
    learn(run, method);
    if (ol_progress_relative(run, progress, method->direction) < epsilon / 1024)
      break;
    ol_iterate_copy(n, &run->trial, &method->base);
    *moved = run->trial.f < fmin(run->here.f, progress->seen.lowest);
  }
  if (*moved) {
    progress->seen.lowest = run->trial.f;
    ol_run_advance(run, true);
  }
  return OL_OK;
}

/* Values cannot find the bottom of a smooth slope that is gentler than this. */
static double negligible_slope(const ol_run *run, double steepest) {
  double unseen = 16 * sqrt(fabs(run->here.f) / steepest);
  return sqrt(run->problem->epsilon) * steepest * fmin(fmax(unseen, 1.0 / 16), 1e3);
}

/* Each new gradient comes from the side that the ones so far take to be downhill. */
static ol_status surround(ol_run *run, ol_kinks *method, const double *typical, double radius,
                          bool *surrounded, ol_error *err) {
  int64_t n = run->n;
  ol_hull *hull = &method->hull;
  double *scaled = method->image, largest = 0, length = 0;
  int misses = 0;
  hull->count = 0;
  *surrounded = false;
  for (int64_t sample = 0; sample < 100 + 10 * n && misses < 8 && !*surrounded; sample++) {
    double scatter = (sample == 0 || misses > 0 ? 0.5 : 0.01) / sqrt((double)n);
    for (int64_t i = 0; i < n; i++) {
      double downhill = length > 0 ? -hull->nearest[i] / length : 0;
      method->direction[i] = (downhill + scatter * ol_rng_normal(run->rng)) * typical[i];
    }
    OL_TRY(visit(run, run->here.x, radius, method->direction, err));
    misses++;
    if (isinf(run->trial.f))
      continue;
    for (int64_t i = 0; i < n; i++)
      scaled[i] = run->trial.g[i] * typical[i];
    largest = fmax(largest, ol_norm(n, scaled));
    /* A gradient from beyond a jump says nothing of this side. */
    double rise = run->trial.f - run->here.f;
    if (rise > 16 * radius * largest + 256 * run->problem->epsilon * fabs(run->here.f))
      continue;
    if (hull->count == 0 || !(ol_dot(n, scaled, hull->nearest) / length > 0.9 * length))
      misses = 0;
    OL_TRY(ol_hull_add(hull, scaled, err));
    length = ol_norm(n, hull->nearest);
    *surrounded = length <= negligible_slope(run, largest);
  }
  /* At a cusp, as of sqrt |x|, the gradients grow without bound and drown any slope along it. */
  for (int64_t i = 0; i < n; i++)
    scaled[i] = run->here.g[i] * typical[i];
  *surrounded = *surrounded && ol_norm(n, scaled) <= 16 * largest;
  return OL_OK;
}

ol_status ol_kinks_certify(ol_run *run, ol_kinks *method, const ol_progress *progress,
                           double *radius, ol_error *err) {
  /* Values place a point along a ridge to about half its digits. */
  for (int widening = 0; widening < 3 && run->n <= HULL_LIMIT; widening++) {
    bool surrounded;
    *radius = sqrt(run->problem->epsilon) * pow(16, widening);
    OL_TRY(surround(run, method, progress->typical, *radius, &surrounded, err));
    if (surrounded)
      return OL_OK;
  }
  *radius = 0;
  return OL_OK;
}
