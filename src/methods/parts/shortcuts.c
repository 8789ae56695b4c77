#include "methods/parts/shortcuts.h"

#include "games/restart.h"
#include "kernels/vector.h"
#include "methods/parts/game_newton.h"
#include "methods/parts/iterate.h"

enum { CHECK_PERIOD = 8, MOST_NEWTON_UNKNOWNS = 1500, MOST_NEWTON_STEPS = 1000 };

struct ol_shortcuts {
  double *mean;
  struct {
    ol_restart restart;
    double checked_at, newton_at; /* the latter is in steps, as `restart.total` is */
  } kept;
  ol_iterate probe;
  ol_game_newton newton;
};

/* The steps that cost as much as one of Newton's. */
static double newton_price(const ol_run *run) {
  double n = (double)run->n;
  return run->n > MOST_NEWTON_UNKNOWNS ? INFINITY
                                       : 16 + n + n * n * n / (run->problem->work + 20 * n + 500);
}

ol_status ol_shortcuts_start(ol_run *run, const ol_game *game, ol_shortcuts **made, ol_error *err) {
  ol_shortcuts *self = *made = ol_pool_take(&run->pool, 1, sizeof *self);
  OL_TRY(ol_pool_check(&run->pool, err));
  ol_run_state(run, "recent_mean", OL_FLOAT64, run->n, &self->mean);
  ol_run_keep(run, "shortcuts", OL_FLOAT64, sizeof self->kept / sizeof(double), &self->kept);
  ol_iterate_take(run, &self->probe);
  ol_game_newton_start(&self->newton, run, game);
  self->kept.newton_at = newton_price(run);
  return OL_OK;
}

void ol_shortcuts_release(ol_shortcuts *self) {
  if (self)
    ol_game_newton_release(&self->newton);
}

void ol_shortcuts_note(const ol_run *run, ol_shortcuts *self, const double *ahead, double step) {
  double share = ol_restart_share(&self->kept.restart, step);
  ol_combine(run->n, 1 - share, self->mean, share, ahead, self->mean);
}

/* Failures take at most half of the run's time. */
static ol_status try_newton(const ol_run *run, ol_shortcuts *self, bool *found, ol_error *err) {
  double price = newton_price(run), total = self->kept.restart.total;
  int64_t patience = (int64_t)fmin(total / price, MOST_NEWTON_STEPS);
  OL_TRY(ol_game_newton_try(&self->newton, patience, found, err));
  self->kept.newton_at = total + (*found ? 1 : (double)self->newton.steps) * price;
  return OL_OK;
}

static ol_status try_mean(ol_run *run, ol_shortcuts *self, bool *found, ol_error *err) {
  ol_copy(run->n, self->mean, self->probe.x);
  OL_TRY(ol_game_appraise(run, &self->probe, err));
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
    OL_TRY(try_newton(run, self, taken, err));
  if (*taken)
    *restart = (ol_restart){.error = run->trial.grad_norm, .total = restart->total};
  else
    OL_TRY(try_mean(run, self, taken, err));
  if (*taken)
    ol_game_end_step(run, game, run->trial.x, true);
  return OL_OK;
}
