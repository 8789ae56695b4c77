#include "methods/shortcuts.h"

#include "games/restart.h"
#include "kernels/vector.h"
#include "linalg/dense.h"
#include "solve/driver.h"

#include <float.h>

enum { CHECK_PERIOD = 8, MOST_NEWTON_UNKNOWNS = 1500, NEWTON_STEPS = 8 };

struct ol_shortcuts {
  double *mean;
  struct {
    ol_restart restart;
    double checked_at, newton_at; /* the latter is in steps, as `restart.total` is */
  } kept;
  ol_iterate probe;
  double *mapping, *change, *units;
  double *hessian, *system; /* taken when Newton's method is first tried */
  ol_scratch scratch;
};

/* The steps that cost as much as one of Newton's. */
static double newton_price(const ol_run *run) {
  double n = (double)run->n;
  return run->n > MOST_NEWTON_UNKNOWNS ? INFINITY
                                       : 16 + n + n * n * n / (run->problem->work + 20 * n + 500);
}

ol_status ol_shortcuts_start(ol_run *run, ol_shortcuts **made, ol_error *err) {
  ol_shortcuts *self = *made = ol_pool_take(&run->pool, 1, sizeof *self);
  OL_TRY(ol_pool_check(&run->pool, err));
  ol_run_state(run, "recent_mean", OL_FLOAT64, run->n, &self->mean);
  ol_run_keep(run, "shortcuts", OL_FLOAT64, sizeof self->kept / sizeof(double), &self->kept);
  double **arrays[] = {&self->probe.x, &self->probe.g, &self->mapping, &self->change, &self->units};
  for (int i = 0; i < OL_COUNT(arrays); i++)
    *arrays[i] = ol_pool_doubles(&run->pool, run->n);
  self->kept.newton_at = newton_price(run);
  return OL_OK;
}

void ol_shortcuts_release(ol_shortcuts *self) {
  if (self)
    ol_scratch_free(&self->scratch);
}

void ol_shortcuts_note(const ol_run *run, ol_shortcuts *self, const double *ahead, double step) {
  double share = ol_restart_share(&self->kept.restart, step);
  ol_combine(run->n, 1 - share, self->mean, share, ahead, self->mean);
}

/* A point that is not finite gets an infinite gradient norm. */
static ol_status appraise(ol_run *run, ol_iterate *point, ol_error *err) {
  point->evaluated = false;
  point->grad_norm = INFINITY;
  if (!ol_all_finite(run->n, point->x))
    return OL_OK;
  if (run->prox)
    ol_project(run->prox, point->x, NULL);
  OL_TRY(ol_run_evaluate(run, point, err));
  if (isfinite(point->f) && ol_all_finite(run->n, point->g))
    OL_TRY(ol_driver_measure(ol_driver_of(run), point, err));
  return OL_OK;
}

/* Whether the player's own loss curves upward. Elsewhere, Newton's method could be drawn to a
 * stationary point that the player would leave. */
static bool is_convex_for(const ol_player *player, double sign, int64_t n, ol_shortcuts *self) {
  int64_t size = player->size;
  double *block = self->system;
  for (int64_t i = 0; i < size; i++)
    ol_scale(size, sign, self->hessian + (player->first + i) * n + player->first, block + i * size);
  for (int64_t i = 0; i < size; i++)
    block[i * size + i] = block[i * size + i] * (1 + 1e-9) + DBL_MIN;
  return ol_try_cholesky(size, block, 0, block);
}

/* Turns the rows of the Hessian into the derivatives of the gradient mapping by each unknown. Those
 * of a prox or set are differences, which are exact on a face of a polyhedron. */
static ol_status differentiate(ol_run *run, ol_shortcuts *self, const ol_iterate *at,
                               ol_error *err) {
  int64_t n = run->n;
  double reach = 1e-7 * fmax(ol_max_abs(n, at->x), run->mapping_step * ol_max_abs(n, at->g));
  for (int64_t i = 0; i < n; i++) {
    double *row = self->hessian + i * n, *x = self->change, *field = self->units;
    ol_turn_to_field(run->problem, row);
    if (!run->prox)
      continue;
    ol_copy(n, at->x, x);
    x[i] += reach;
    ol_combine(n, 1, at->g, reach, row, field);
    OL_TRY(ol_prox_mapping(run->prox, n, x, field, run->mapping_step, row, err));
    ol_subtract(n, row, self->mapping, row);
    ol_scale(n, 1 / reach, row, row);
  }
  return OL_OK;
}

static void level_rows(int64_t n, double *matrix, double *factors) {
  for (int64_t i = 0; i < n; i++) {
    double largest = ol_max_abs(n, matrix + i * n);
    factors[i] = isnormal(largest) ? 1 / largest : 0;
    ol_scale(n, factors[i], matrix + i * n, matrix + i * n);
  }
}

/* The least step that best cancels the mapping, in units that leave no unknown or equation to be
 * lost beside the others. */
static ol_status solve_for_step(const ol_run *run, ol_shortcuts *self, ol_error *err) {
  int64_t n = run->n, rank;
  level_rows(n, self->hessian, self->units);
  ol_transpose(n, n, self->hessian, self->system);
  level_rows(n, self->system, self->change);
  for (int64_t i = 0; i < n; i++)
    self->mapping[i] *= self->change[i];
  double noise = run->prox ? 1e-8 / (double)n : DBL_EPSILON;
  OL_TRY(ol_lstsq(n, n, 1, self->system, self->mapping, noise, self->change, &rank, &self->scratch,
                  err));
  for (int64_t i = 0; i < n; i++)
    self->change[i] *= self->units[i];
  return OL_OK;
}

/* Leaves the point in `probe`, with an infinite gradient norm if there is none. `from` may be it.
 */
static ol_status newton_step(ol_run *run, const ol_game *game, ol_shortcuts *self,
                             const ol_iterate *from, ol_error *err) {
  int64_t n = run->n;
  self->probe.grad_norm = INFINITY;
  OL_TRY(ol_hessian(run->problem, from->x, self->hessian, err));
  if (!is_convex_for(&game->players[0], 1, n, self) ||
      !is_convex_for(&game->players[1], -1, n, self))
    return OL_OK;
  OL_TRY(ol_prox_mapping(run->prox, n, from->x, from->g, run->mapping_step, self->mapping, err));
  OL_TRY(differentiate(run, self, from, err));
  ol_status status = solve_for_step(run, self, err);
  if (status != OL_OK)
    return status == OL_NO_MEMORY ? status : OL_OK;
  ol_subtract(n, from->x, self->change, self->probe.x);
  return appraise(run, &self->probe, err);
}

static void copy_iterate(int64_t n, const ol_iterate *from, ol_iterate *to) {
  ol_copy(n, from->x, to->x);
  ol_copy(n, from->g, to->g);
  to->f = from->f;
  to->grad_norm = from->grad_norm;
}

/* Puts a much better point in `trial`, if a few steps find one. A step that only changes which
 * constraints hold may look worse, so two may fail. Failures take at most half of the run's time.
 */
static ol_status try_newton(ol_run *run, const ol_game *game, ol_shortcuts *self, bool *found,
                            ol_error *err) {
  if (!self->hessian) {
    self->system = ol_pool_doubles(&run->pool, run->n * run->n);
    self->hessian = self->system ? ol_pool_doubles(&run->pool, run->n * run->n) : NULL;
    OL_TRY(ol_pool_check(&run->pool, err));
  }
  double best = run->here.grad_norm;
  int steps = 0;
  for (int failures = 0; steps < NEWTON_STEPS && failures < 3 && best > 0;) {
    OL_TRY(newton_step(run, game, self, steps++ ? &self->probe : &run->here, err));
    if (isinf(self->probe.grad_norm))
      break;
    if (self->probe.grad_norm > best / 2) {
      failures += *found ? 3 : 1;
      continue;
    }
    copy_iterate(run->n, &self->probe, &run->trial);
    best = self->probe.grad_norm;
    *found = true;
  }
  self->kept.newton_at = self->kept.restart.total + (*found ? 1 : steps) * newton_price(run);
  return OL_OK;
}

static ol_status try_mean(ol_run *run, ol_shortcuts *self, bool *found, ol_error *err) {
  ol_copy(run->n, self->mean, self->probe.x);
  OL_TRY(appraise(run, &self->probe, err));
  double error = fmin(self->probe.grad_norm, run->here.grad_norm);
  *found = ol_restart_is_due(&self->kept.restart, error) && error < run->here.grad_norm;
  if (*found)
    copy_iterate(run->n, &self->probe, &run->trial);
  return OL_OK;
}

ol_status ol_take_shortcut(ol_run *run, ol_game *game, ol_shortcuts *self, bool *taken,
                           ol_error *err) {
  ol_restart *restart = &self->kept.restart;
  if (restart->total < self->kept.checked_at + CHECK_PERIOD)
    return OL_OK;
  self->kept.checked_at = restart->total;
  if (restart->total >= self->kept.newton_at)
    OL_TRY(try_newton(run, game, self, taken, err));
  if (*taken)
    *restart = (ol_restart){.error = run->trial.grad_norm, .total = restart->total};
  else
    OL_TRY(try_mean(run, self, taken, err));
  if (*taken)
    ol_game_end_step(run, game, run->trial.x, true);
  return OL_OK;
}
