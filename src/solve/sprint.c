#include "solve/sprint.h"

#include "kernels/vector.h"
#include "solve/driver.h"

/* Saving the state costs about a step. Large problems give the driver a turn after each. */
enum { FEWEST_STEPS = 3, MOST_UNKNOWNS = 1 << 13, ARRAYS = 3 };

void ol_sprint_start(ol_sprint *self, ol_run *run, ol_updater *updater) {
  const ol_driver *driver = ol_driver_of(run);
  const ol_settings *settings = &run->settings;
  if (settings->tol != 0 || !isnan(settings->target) || settings->output != OL_OUTPUT_LAST ||
      run->prox || run->n > MOST_UNKNOWNS || !run->problem->kind->quiet_gradient ||
      run->problem->dtype != OL_FLOAT64 || driver->starting != driver->method ||
      ol_schedule_calls_back(driver->requests.lr))
    return;
  *self = (ol_sprint){updater, ol_pool_take_raw(&run->pool, ARRAYS * run->n, sizeof(double))};
  run->flags |= OL_SPRINTS;
}

static void copy_state(const ol_sprint *self, bool back) {
  const ol_update *update = &self->updater->update;
  double *arrays[ARRAYS] = {update->m, update->v, update->v_max};
  for (int64_t i = 0, n = self->updater->n; i < ARRAYS; i++)
    if (arrays[i])
      ol_copy(n, back ? self->saved + i * n : arrays[i], back ? arrays[i] : self->saved + i * n);
}

/* Takes the steps in `trial`, and says whether each would have passed the driver's tests. */
static bool try_steps(ol_updater *updater, ol_run *run, int64_t steps) {
  const ol_driver *driver = ol_driver_of(run);
  const double lowest = driver->scales.unbounded_below;
  ol_problem *problem = run->problem;
  ol_iterate *to = &run->trial;
  const double *x = run->here.x, *g = run->here.g;
  double lr = driver->constant_lr;
  ol_error never;
  to->f = run->here.f;
  for (int64_t step = 1; step <= steps; step++, x = to->x, g = to->g) {
    if (driver->constant_lr == 0)
      ol_schedule_at(driver->requests.lr, run->iteration + step, &lr, &never);
    ol_updater_apply(updater, lr, x, g, to->x);
    if (!problem->kind->quiet_gradient(problem, to->x, step == steps, &to->f, to->g) ||
        !(to->f > lowest && to->f < INFINITY))
      return false;
  }
  /* A gradient that is not finite leaves its mark on every later x. */
  return ol_all_finite(run->n, to->x) && ol_all_finite(run->n, to->g);
}

void ol_sprint_ahead(ol_sprint *self, ol_run *run) {
  ol_evals *evals = &run->problem->evals;
  int64_t steps = ol_min(run->until - run->iteration - 1, run->samples_until - evals->samples);
  if (steps < FEWEST_STEPS || run->iteration < self->walk_until)
    return;
  double *power = self->updater->beta_power, saved_power[] = {power[0], power[1]};
  copy_state(self, false);
  if (!try_steps(self->updater, run, steps)) {
    copy_state(self, true);
    ol_copy(2, saved_power, power);
    self->walk_until = run->iteration + steps;
    return;
  }
  ol_run_advance(run, true);
  run->iteration += steps - 1;
  /* As single steps count, so that the counts do not depend on when the driver looks. */
  evals->value += steps;
  evals->grad += steps;
  evals->samples += steps;
}
