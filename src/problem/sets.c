/* Projections. With `steps`, they minimize the sum of (u[i] - x[i])^2 / steps[i]. */
#include "problem/prox.h"

#include "kernels/vector.h"

#include <float.h>
#include <math.h>

static void project_on_box(const ol_prox *box, double *x) {
  const double *low = box->low, *high = box->high;
#pragma omp simd
  for (int64_t i = 0; i < box->size; i++) {
    double raised = x[i] < low[i] ? low[i] : x[i];
    x[i] = raised > high[i] ? high[i] : raised;
  }
}

/* Divides x[i] by 1 + m steps[i], with the m that gives it the norm `radius`. Newton's method runs
 * on the reciprocal of the norm, which is nearly linear in m. */
static void shrink_to_radius(int64_t n, double *x, const double *steps, double radius) {
  double multiplier = 0, pole = -1 / ol_max_abs(n, steps);
  for (int round = 0; round < 60; round++) {
    double square = 0, slope = 0;
    for (int64_t i = 0; i < n; i++) {
      double shrink = 1 / (1 + multiplier * steps[i]), entry = x[i] * shrink / radius;
      square += entry * entry;
      slope += entry * entry * shrink * steps[i];
    }
    double excess = sqrt(square) - 1, next = multiplier + excess * square / slope;
    if (fabs(excess) <= 4 * DBL_EPSILON || !isfinite(next) || multiplier / pole > 1 - 1e-9)
      break;
    multiplier = fmax(next, (multiplier + pole) / 2);
  }
  for (int64_t i = 0; i < n; i++)
    x[i] /= 1 + multiplier * steps[i];
}

static void project_on_sphere(int64_t n, double *x, const double *steps, double radius) {
  if (steps && radius > 0)
    shrink_to_radius(n, x, steps, radius);
  double norm = ol_norm(n, x);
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

/* The values to be cut at a common level: the entries or their sizes, less `top`. Measuring from
 * the top keeps a huge common part from swallowing the radius. */
typedef struct {
  const double *x, *steps;
  bool sizes;
  double top;
} heights;

static inline double height_at(heights h, int64_t i) {
  double value = h.sizes ? fabs(h.x[i]) : h.x[i];
  return value == h.top ? 0 : value - h.top;
}

/* The level t at which the positive parts of height - t step sum to `total` (Michelot, 1986): each
 * pass sets the level that suits the entries still above it, which can only raise it. */
static inline double cutting_level(int64_t n, heights h, double total) {
  double level = h.steps ? -INFINITY : -total;
  for (;;) {
    double sum = 0, weight = 0;
#pragma omp simd reduction(+ : sum, weight)
    for (int64_t i = 0; i < n; i++) {
      double height = height_at(h, i), step = h.steps ? h.steps[i] : 1;
      bool above = height > level * step;
      sum += above ? height : 0;
      weight += above ? step : 0;
    }
    double next = (sum - total) / weight;
    if (!(next > level))
      return level;
    level = next;
  }
}

/* Onto the simplex, or, going by `sizes`, onto the surface of the L1 ball. */
__attribute__((always_inline)) static inline void
cut_to_total(int64_t n, double *x, const double *steps, bool sizes, double total) {
  heights h = {.x = x, .steps = steps, .sizes = sizes};
  if (!steps) {
    double top = -INFINITY;
#pragma omp simd reduction(max : top)
    for (int64_t i = 0; i < n; i++) {
      double value = sizes ? fabs(x[i]) : x[i];
      top = value > top ? value : top;
    }
    h.top = top;
  }
  double level = cutting_level(n, h, total), sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < n; i++) {
    double left = height_at(h, i) - level * (steps ? steps[i] : 1);
    left = left < 0 ? 0 : left;
    sum += left;
    x[i] = sizes && x[i] < 0 && left > 0 ? -left : left;
  }
  if (steps && sum > 0)
    ol_scale(n, total / sum, x, x); /* uneven steps magnify the rounding of the level */
}

static void project_on_l1_ball(const ol_prox *ball, double *x, const double *steps) {
  double norm = 0;
#pragma omp simd reduction(+ : norm)
  for (int64_t i = 0; i < ball->size; i++)
    norm += fabs(x[i]);
  if (!(norm > ball->radius))
    return;
  if (ball->radius == 0)
    ol_fill(ball->size, 0, x);
  else if (steps)
    cut_to_total(ball->size, x, steps, true, ball->radius);
  else
    cut_to_total(ball->size, x, NULL, true, ball->radius);
}

void ol_project(const ol_prox *set, double *x, const double *steps) {
  if (set->form == OL_SET_BOX)
    project_on_box(set, x);
  else if (set->form == OL_SET_BALL)
    project_on_ball(set, x, steps);
  else if (set->form == OL_SET_SPHERE)
    project_on_sphere(set->size, x, steps, set->radius);
  else if (set->form == OL_SET_L1_BALL)
    project_on_l1_ball(set, x, steps);
  else if (steps)
    cut_to_total(set->size, x, steps, false, set->radius);
  else
    cut_to_total(set->size, x, NULL, false, set->radius);
}
