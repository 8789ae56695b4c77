/* Without a `tol`, a point has converged when each entry of its gradient is no larger than the
 * change that rounding x would make in it. A few probes nearby measure that change, so the test
 * knows nothing of the scale or the offset of the objective, or of how large the gradient once was.
 */
#include "solve/driver.h"

#include "kernels/vector.h"
#include "solve/sphere.h"

typedef struct {
  double largest_start;
  bool tight;
} sizing;

/* Each unknown's size. One on its way to 0 keeps that of the start, or it would never arrive. While
 * there is progress, one that is merely small is held to nearly all of its own digits. */
static double size_of(const ol_run *run, int64_t i, sizing by) {
  double start = run->x0[i] != 0 ? fabs(run->x0[i]) : by.largest_start > 0 ? by.largest_start : 1;
  double own = fabs(run->here.x[i]), floor = fmin(start, 1);
  if (by.tight && own > 100 * run->problem->epsilon * floor)
    floor = fmin(floor, 1e3 * own);
  return fmax(own, floor);
}

typedef enum { AWAY_BY_OWN_SIZE, AWAY_FROM_ZERO, BOTH_WAYS } probe_form;

/* Leaves the gradient at a point nearby in the second scratch vector. The moves are uneven, so that
 * a row of the Hessian does not cancel; many domains end at 0, so most go away from it. */
static ol_status take_probe(ol_driver *driver, probe_form form, sizing by, double reach,
                            ol_error *err) {
  ol_run *run = &driver->run;
  int64_t n = run->n, samples = run->problem->evals.samples;
  double *x = driver->scratch, *g = x + n;
  ol_rng pattern = ol_rng_seeded(form);
  ol_rng_fill_uniform(&pattern, n, g);
  for (int64_t i = 0; i < n; i++) {
    double center = run->here.x[i], share = reach * (0.5 + g[i] / 2);
    double size = form == AWAY_BY_OWN_SIZE ? fabs(center) : size_of(run, i, by);
    x[i] = center + copysign(share * size, form == BOTH_WAYS && i % 2 == 0 ? -center : center);
  }
  ol_project(ol_prox_box(run->prox), x, NULL);
  ol_status status = ol_gradient(run->problem, x, NULL, g, err);
  run->problem->evals.samples = samples; /* a test is no part of the method's textbook cost */
  return status;
}

static bool is_shrunk(const ol_run *run, int64_t i, sizing by) {
  return size_of(run, i, by) > 100 * fabs(run->here.x[i]);
}

/* How much each entry of the gradient changes, at most, for a change of x by its size. A shrunk
 * unknown may matter greatly, as the factor of a huge exponential does, and moving it by its
 * start's size would then excuse any gradient. So such moves excuse only slopes that are small
 * beside the value; the start's value counts too, but hardly at all for the unknowns that have not
 * shrunk. A game's value is no such measure: it is 0 wherever one player of x A y is. */
static ol_status probe_sensitivity(ol_driver *driver, bool tight, double *sensitivity,
                                   double *size_norm, ol_error *err) {
  const ol_run *run = &driver->run;
  int64_t n = run->n;
  const double *x = run->here.x, *g = driver->scratch + n;
  double epsilon = run->problem->epsilon, reach = cbrt(epsilon);
  double of_start[] = {pow(epsilon, 1.25) * driver->scales.value,
                       sqrt(epsilon) * driver->scales.value};
  sizing by = {ol_max_abs(n, run->x0), tight};
  bool any_shrunk = false;
  for (int64_t i = 0; i < n; i++) {
    sensitivity[i] = size_of(run, i, by);
    any_shrunk |= is_shrunk(run, i, by) && !(run->flags & OL_MINIMAX);
  }
  *size_norm = ol_norm(n, sensitivity);
  ol_fill(n, 0, sensitivity);
  for (probe_form form = any_shrunk ? AWAY_BY_OWN_SIZE : AWAY_FROM_ZERO; form <= BOTH_WAYS;
       form++) {
    OL_TRY(take_probe(driver, form, by, reach, err));
    if (!ol_all_finite(n, g))
      continue;
    for (int64_t i = 0; i < n; i++) {
      double change = fabs(g[i] - run->here.g[i]) / reach;
      if (any_shrunk && form != AWAY_BY_OWN_SIZE)
        change =
            fmin(change, (1e3 * fabs(run->here.f) + of_start[is_shrunk(run, i, by)]) / fabs(x[i]));
      sensitivity[i] = fmax(sensitivity[i], change);
    }
  }
  return OL_OK;
}

ol_status ol_driver_relative_gradient(ol_driver *driver, bool tight, double *share, ol_error *err) {
  const ol_run *run = &driver->run;
  int64_t n = run->n;
  const double *g = run->here.g, *residual = g;
  double *sensitivity = driver->scratch + 2 * n, size_norm;
  OL_TRY(probe_sensitivity(driver, tight, sensitivity, &size_norm, err));
  if (run->prox) {
    /* The gradient itself is balanced by the prox's force, and has rounding of its own. */
    for (int64_t i = 0; i < n; i++)
      sensitivity[i] += fabs(g[i]);
    double whole = ol_norm(n, sensitivity), step = whole > 0 ? size_norm / whole : 1;
    OL_TRY(ol_run_residual(run, &run->here, step, driver->scratch, err));
    residual = driver->scratch;
    if (!ol_prox_is_separable(run->prox)) {
      *share = ol_norm(n, residual) * step / size_norm;
      return OL_OK;
    }
  }
  *share = 0;
  for (int64_t i = 0; i < n; i++)
    if (residual[i] != 0)
      *share = fmax(*share, fabs(residual[i]) / sensitivity[i]);
  return OL_OK;
}
