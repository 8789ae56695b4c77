/* Projections. With `steps`, they minimize the sum of (u[i] - x[i])^2 / steps[i]. */
#include "problem/prox.h"

#include "kernels/vector.h"

#include <float.h>
#include <math.h>

/* Divides x[i] by 1 + m steps[i], with the m that gives it the norm `radius`. Newton's method runs
 * on the reciprocal of the norm, which is nearly linear in m. */
static void shrink_to_radius(int64_t n, double *x, const double *steps, double radius) {
  ol_prox_job job = {.x = x, .steps = steps, .scale = 1 / radius, .out = x};
  double pole = -1 / ol_max_abs(n, steps);
  for (int round = 0; round < 60; round++) {
    ol_prox_totals shrunk = ol_run_prox_pass(OL_PASS_SHRUNK_NORM, n, &job);
    double excess = sqrt(shrunk.first) - 1,
           next = job.level + excess * shrunk.first / shrunk.second;
    if (!isfinite(next) || job.level / pole > 1 - 1e-9)
      break;
    job.level = fmax(next, (job.level + pole) / 2);
    if (fabs(excess) <= 1e-12)
      break;
  }
  ol_run_prox_pass(OL_PASS_SHRINK, n, &job);
}

static void project_on_sphere(int64_t n, double *x, const double *steps, double radius) {
  if (steps && radius > 0)
    shrink_to_radius(n, x, steps, radius);
  double norm = ol_norm(n, x);
  if (norm != 0 && !isnormal(norm)) { /* it overflowed, or has few digits */
    ol_scale(n, norm > 1 ? 0x1p-64 : 0x1p64, x, x);
    norm = ol_norm(n, x);
  }
  if (norm == 0) {
    x[0] = radius; /* every point of the sphere is as near */
  } else if (isnormal(radius / norm)) {
    ol_scale(n, radius / norm, x, x);
  } else {
    for (int64_t i = 0; i < n; i++)
      x[i] = x[i] / norm * radius;
  }
}

static void project_on_ball(const ol_prox *ball, double *x, const double *steps) {
  int64_t n = ball->size;
  if (!((ball->center ? ol_distance(n, x, ball->center) : ol_norm(n, x)) > ball->radius))
    return;
  if (ball->center)
    ol_subtract(n, x, ball->center, x);
  project_on_sphere(n, x, steps, ball->radius);
  if (ball->center)
    ol_axpy(n, 1, ball->center, x);
}

/* Onto the simplex or the L1 ball: finds the level at which the parts of the heights above it sum
 * to the radius (Michelot, 1986). Each pass sets the level that suits the entries still above it,
 * which can only raise it. Heights are measured from the top, or a huge common part would swallow
 * the radius. */
static void cut_to_total(const ol_prox *set, double *x, const double *steps) {
  int64_t n = set->size;
  ol_prox_job job = {.x = x, .steps = steps, .step = 1, .out = x};
  job.sizes = set->form == OL_SET_L1_BALL;
  ol_prox_totals heights = ol_run_prox_pass(OL_PASS_TOP, n, &job);
  if (job.sizes && !(heights.first > set->radius))
    return;
  if (set->radius == 0) {
    ol_fill(n, 0, x);
    return;
  }
  job.top = steps ? 0 : heights.largest;
  for (double next = steps ? -DBL_MAX : -set->radius;;) {
    job.level = next;
    ol_prox_totals above = ol_run_prox_pass(OL_PASS_ABOVE, n, &job);
    next = (above.first - set->radius) / above.second;
    if (!(next > job.level))
      break;
  }
  double sum = ol_run_prox_pass(OL_PASS_CUT, n, &job).first;
  if (steps && sum > 0)
    ol_scale(n, set->radius / sum, x, x); /* uneven steps magnify the rounding of the level */
}

static void project_on_pair(const ol_prox *pair, double *x, const double *steps) {
  for (int i = 0; i < 2; i++)
    ol_project(pair->parts[i], x + i * pair->split, steps ? steps + i * pair->split : NULL);
}

void ol_project(const ol_prox *prox, double *x, const double *steps) {
  const ol_prox *set = !prox || ol_prox_is_set(prox) ? prox
                       : prox->box                   ? prox->box
                                                     : prox->parts[1];
  if (!set)
    return;
  if (set->form == OL_PROX_PAIR)
    project_on_pair(set, x, steps);
  else if (set->form == OL_SET_BOX)
    ol_prox_pass_over(set, OL_PASS_CLAMP, &(ol_prox_job){.x = x, .out = x});
  else if (set->form == OL_SET_BALL)
    project_on_ball(set, x, steps);
  else if (set->form == OL_SET_SPHERE)
    project_on_sphere(set->size, x, steps, set->radius);
  else
    cut_to_total(set, x, steps);
}

static void change_on_sphere(const ol_prox *set, const double *x, double *change) {
  int64_t n = set->size;
  const double *center = set->center;
  double length = center ? ol_distance(n, x, center) : ol_norm(n, x);
  double outward = (ol_dot(n, change, x) - (center ? ol_dot(n, change, center) : 0)) / length;
  for (int64_t i = 0; i < n; i++)
    change[i] =
        set->radius / length * (change[i] - outward * (x[i] - (center ? center[i] : 0)) / length);
}

/* The entries in use keep their signed sum, and the others stay 0. */
static void change_on_flat_face(int64_t n, const double *projected, double *change) {
  double used = 0, total = 0;
  for (int64_t i = 0; i < n; i++)
    if (projected[i] != 0) {
      used++;
      total += projected[i] > 0 ? change[i] : -change[i];
    }
  for (int64_t i = 0; i < n; i++)
    change[i] = projected[i] == 0 ? 0 : change[i] - (projected[i] > 0 ? total : -total) / used;
}

void ol_project_change(const ol_prox *set, const double *x, const double *projected,
                       double *change) {
  int64_t n = set->size;
  bool is_solid = set->form == OL_SET_BALL || set->form == OL_SET_L1_BALL;
  if (is_solid && ol_distance(n, x, projected) == 0)
    return;
  if (set->form == OL_SET_BOX) {
    for (int64_t i = 0; i < n; i++)
      change[i] = x[i] == projected[i] ? change[i] : 0;
  } else if (set->form == OL_SET_BALL || set->form == OL_SET_SPHERE) {
    change_on_sphere(set, x, change);
  } else {
    change_on_flat_face(n, projected, change);
  }
}
