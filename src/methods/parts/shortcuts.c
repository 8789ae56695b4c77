#include "methods/parts/shortcuts.h"

#include "games/restart.h"
#include "kernels/vector.h"
#include "linalg/dense.h"
#include "methods/parts/iterate.h"
#include "solve/driver.h"

#include <float.h>

enum { CHECK_PERIOD = 8, MOST_NEWTON_UNKNOWNS = 1500, NEWTON_STEPS = 12 };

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
  ol_project(run->prox, point->x, NULL);
  OL_TRY(ol_run_evaluate(run, point, err));
  if (ol_iterate_is_finite(run->n, point))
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

/* Turns the rows of the Hessian into the derivatives of the gradient mapping by each unknown. With
 * P' the derivative of the projection and s the step, these are P' F' + (I - P') / s. */
static void differentiate(const ol_run *run, const ol_game *game, ol_shortcuts *self,
                          const ol_iterate *at) {
  int64_t n = run->n;
  double *aim = self->units, *landing = game->scratch, *kept = self->change;
  ol_combine(n, 1, at->x, -run->mapping_step, at->g, aim);
  ol_copy(n, aim, landing);
  ol_project(run->prox, landing, NULL);
  for (int64_t i = 0; i < n; i++) {
    double *row = self->hessian + i * n;
    ol_turn_to_field(run->problem, row);
    ol_fill(n, 0, kept);
    kept[i] = 1;
    for (const ol_player *p = game->players; p < game->players + 2; p++)
      if (p->prox) {
        ol_project_change(p->prox, aim + p->first, landing + p->first, row + p->first);
        ol_project_change(p->prox, aim + p->first, landing + p->first, kept + p->first);
      }
    kept[i] -= 1;
    ol_axpy(n, -1 / run->mapping_step, kept, row);
  }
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
  OL_TRY(ol_lstsq(n, n, 1, self->system, self->mapping, DBL_EPSILON, self->change, &rank,
                  &self->scratch, err));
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
  differentiate(run, game, self, from);
  ol_status status = solve_for_step(run, self, err);
  if (status != OL_OK)
    return status == OL_NO_MEMORY ? status : OL_OK;
  ol_subtract(n, from->x, self->change, self->probe.x);
  return appraise(run, &self->probe, err);
}

/* Puts a much better point in `trial`, if a few steps find one. The first ones may look worse,
 * while they sort out which constraints hold. Failures take at most half of the run's time. */
static ol_status try_newton(ol_run *run, const ol_game *game, ol_shortcuts *self, bool *found,
                            ol_error *err) {
  if (!self->hessian) {
    self->system = ol_pool_doubles(&run->pool, run->n * run->n);
    self->hessian = self->system ? ol_pool_doubles(&run->pool, run->n * run->n) : NULL;
    OL_TRY(ol_pool_check(&run->pool, err));
  }
  double best = run->here.grad_norm;
  int steps = 0;
  while (steps < NEWTON_STEPS && best > 0) {
    OL_TRY(newton_step(run, game, self, steps++ ? &self->probe : &run->here, err));
    if (isinf(self->probe.grad_norm))
      break;
    /* Far out, a payoff may be flat without being near a solution: a long jump must gain more. */
    double jump = ol_distance(run->n, self->probe.x, run->here.x) / ol_size_of_x(run);
    if (self->probe.grad_norm * fmax(jump, 1) <= best / 2) {
      ol_iterate_copy(run->n, &self->probe, &run->trial);
      best = self->probe.grad_norm;
      *found = true;
    } else if (*found) {
      break;
    }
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
    ol_iterate_copy(run->n, &self->probe, &run->trial);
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
