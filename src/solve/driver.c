/* The loop. An iteration costs it a few comparisons: all that is periodic shares one next moment.
 */
#include "solve/driver.h"

#include "core/clock.h"
#include "core/interrupt.h"

#include <inttypes.h>

/* The clock is read about this often, in seconds. */
static const double PULSE = 1e-4;
enum { LONGEST_PULSE_STRIDE = 1 << 14 };

static const ol_moment NO_MOMENT = {INT64_MAX, INT64_MAX};

static int64_t next_multiple(int64_t count, int64_t period) {
  int64_t next;
  return __builtin_add_overflow(count - count % period, period, &next) ? INT64_MAX : next;
}

static ol_moment moment_after(const ol_driver *driver, int64_t period) {
  ol_moment next = NO_MOMENT;
  if (period == OL_EVERY_EPOCH)
    next.samples = next_multiple(driver->counts.spent, ol_epoch_size(driver->run.problem));
  else if (period != OL_NEVER)
    next.iteration = next_multiple(driver->run.iteration, period);
  return next;
}

static bool has_come(const ol_driver *driver, ol_moment moment) {
  return driver->run.iteration >= moment.iteration || driver->counts.spent >= moment.samples;
}

static ol_moment sooner(ol_moment a, ol_moment b) {
  return (ol_moment){ol_min(a.iteration, b.iteration), ol_min(a.samples, b.samples)};
}

const double *ol_driver_x(ol_driver *driver) {
  ol_run *run = &driver->run;
  if (run->flags & OL_HOLDS_ITERATE)
    driver->method->read_x(run, driver->self, run->here.x);
  return run->here.x;
}

double ol_driver_seconds(const ol_driver *driver) {
  return driver->running ? ol_clock() - driver->clock_origin : driver->scales.seconds;
}

static ol_status record(ol_driver *driver, ol_error *err) {
  ol_run *run = &driver->run;
  double began = ol_clock();
  if (!run->here.evaluated)
    OL_TRY(ol_driver_look_at(driver, ol_driver_x(driver), err));
  driver->clock_origin += ol_clock() - began;
  OL_TRY(ol_driver_draft_row(driver, run->here.evaluated ? &run->here : &driver->report, err));
  ol_history_keep(&driver->history);
  driver->counts.record = moment_after(driver, driver->requests.record);
  return OL_OK;
}

/* Offers the iterate to the history, once. */
static ol_status observe(ol_driver *driver, ol_error *err) {
  ol_run *run = &driver->run;
  if (driver->requests.record != OL_NEVER) {
    if (has_come(driver, driver->counts.record) && run->outcome != OL_NONFINITE)
      OL_TRY(record(driver, err));
  } else if (run->iteration >= driver->counts.next_row && run->outcome != OL_NONFINITE) {
    if (!run->here.evaluated && (run->flags & OL_EVALUATES_ITSELF))
      return OL_OK;
    OL_TRY(ol_driver_draft_row(driver, run->here.evaluated ? &run->here : NULL, err));
    ol_history_keep(&driver->history);
    driver->counts.next_row = next_multiple(run->iteration, driver->history.kept.stride);
  }
  driver->counts.observed = true;
  return OL_OK;
}

/* Tests and records the iterate. Unless the method takes its own gradients, it is evaluated. */
static inline ol_status settle(ol_driver *driver, ol_error *err) {
  ol_run *run = &driver->run;
  if (!(run->flags & OL_OWN_GRADIENTS))
    OL_TRY(ol_run_evaluate(run, &run->here, err));
  if (run->here.evaluated && !driver->counts.examined)
    OL_TRY(ol_driver_examine(driver, err));
  return driver->counts.observed ? OL_OK : observe(driver, err);
}

/* Whether the output needs evaluations of its own, once an epoch. */
static bool checks_output(const ol_driver *driver) {
  const ol_run *run = &driver->run;
  bool unwatched = (run->flags & (OL_OWN_GRADIENTS | OL_EVALUATES_ITSELF)) == OL_OWN_GRADIENTS;
  bool has_goal = run->settings.tol > 0 || !isnan(run->settings.target);
  if (ol_driver_returns_blend(driver))
    return has_goal;
  return unwatched && (has_goal || run->settings.output == OL_OUTPUT_BEST);
}

static ol_status check_output(ol_driver *driver, ol_error *err) {
  bool blend = ol_driver_returns_blend(driver);
  OL_TRY(ol_driver_look_at(driver, blend ? ol_driver_output(driver) : ol_driver_x(driver), err));
  driver->counts.check = moment_after(driver, OL_EVERY_EPOCH);
  if (!isfinite(driver->report.f) || !isfinite(driver->report.grad_norm)) {
    ol_driver_finish_nonfinite(driver, &driver->report);
    return OL_OK;
  }
  ol_driver_track_best(driver, &driver->report);
  ol_driver_test_goals(driver, &driver->report);
  driver->counts.report_converged = driver->run.outcome == OL_CONVERGED;
  return OL_OK;
}

static ol_status call_back(ol_driver *driver, ol_error *err) {
  ol_run *run = &driver->run;
  bool stop = false;
  driver->next_callback = moment_after(driver, driver->requests.every);
  driver->disturbed = true;
  OL_TRY(driver->requests.callback(driver, &stop, err));
  if (stop && run->outcome == OL_RUNNING)
    ol_run_finish(run, OL_STOPPED, "callback", "the callback stopped the run at iteration %" PRId64,
                  run->iteration);
  return OL_OK;
}

/* A point that a budget ends on may still turn out to have converged, or not to be finite. */
static ol_status finish_budget(ol_driver *driver, const char *name, double limit, ol_error *err) {
  ol_run *run = &driver->run;
  OL_TRY(settle(driver, err));
  if (run->outcome == OL_RUNNING && driver->default_budget)
    OL_TRY(ol_driver_test_ray(driver, err));
  if (run->outcome == OL_RUNNING)
    ol_run_finish(run, OL_BUDGET, name, "the %sbudget of %s = %.15g is spent",
                  driver->default_budget ? "default " : "", name, limit);
  return OL_OK;
}

static ol_status take_pulse(ol_driver *driver, ol_error *err) {
  ol_run *run = &driver->run;
  double now = ol_clock(), lapse = now - driver->clock_at_pulse;
  driver->clock_at_pulse = now;
  if (lapse < PULSE)
    driver->pulse_stride = ol_min(2 * driver->pulse_stride, LONGEST_PULSE_STRIDE);
  else
    driver->pulse_stride = (int64_t)ceil((double)driver->pulse_stride * PULSE / lapse);
  driver->next_pulse = run->iteration + driver->pulse_stride;
  if (now - driver->clock_origin >= run->settings.max_time)
    return finish_budget(driver, "max_time", run->settings.max_time, err);
  return driver->requests.pulse ? driver->requests.pulse(driver, err) : OL_OK;
}

static void plan_next_event(ol_driver *driver) {
  ol_moment next = {ol_min(driver->max_iter, driver->next_pulse), driver->max_samples};
  driver->next_event = sooner(next, sooner(driver->next_callback, driver->counts.check));
}

static ol_status attend_to_events(ol_driver *driver, ol_error *err) {
  ol_run *run = &driver->run;
  if (has_come(driver, driver->counts.check) && run->outcome == OL_RUNNING)
    OL_TRY(check_output(driver, err));
  if (has_come(driver, driver->next_callback))
    OL_TRY(call_back(driver, err));
  if (run->outcome != OL_RUNNING)
    return OL_OK;
  if (run->iteration >= driver->max_iter)
    return finish_budget(driver, "max_iter", (double)driver->max_iter, err);
  if (driver->counts.spent >= driver->max_samples)
    return finish_budget(driver, "epochs", run->settings.epochs, err);
  if (run->iteration >= driver->next_pulse)
    OL_TRY(take_pulse(driver, err));
  plan_next_event(driver);
  return OL_OK;
}

/* Tells a method that takes many steps at once when the driver next needs to see one. */
static void limit_step(ol_driver *driver, int64_t stop_at) {
  ol_run *run = &driver->run;
  ol_moment limit = driver->next_event;
  if (driver->requests.record != OL_NEVER)
    limit = sooner(limit, driver->counts.record);
  else if (!(run->flags & OL_EVALUATES_ITSELF))
    limit.iteration = ol_min(limit.iteration, driver->counts.next_row);
  if (run->settings.output == OL_OUTPUT_AVERAGE || run->settings.output == OL_OUTPUT_RANDOM)
    limit.iteration = ol_min(limit.iteration, driver->counts.next_pick);
  run->until = ol_max(ol_min(limit.iteration, stop_at), run->iteration + 1);
  run->samples_until = limit.samples;
}

/* A new point is not evaluated until the next step needs it: the user's code, which may run in
 * between, can change the objective. */
static inline ol_status take_step(ol_driver *driver, int64_t stop_at, ol_error *err) {
  ol_run *run = &driver->run;
  int64_t before = run->iteration;
  if (run->flags & (OL_OWN_GRADIENTS | OL_SPRINTS))
    limit_step(driver, stop_at);
  else
    run->until = before + 1;
  ol_status status = driver->method->step(run, driver->self, err);
  if (run->iteration == before) {
    driver->next_pulse = driver->next_event.iteration = before;
  } else {
    driver->counts.examined = driver->counts.observed = false;
    driver->counts.spent = run->problem->evals.samples;
    if (driver->output)
      ol_driver_track_output(driver);
  }
  OL_TRY(status);
  return run->here.evaluated || (run->flags & OL_OWN_GRADIENTS) ? settle(driver, err) : OL_OK;
}

static ol_status begin(ol_driver *driver, ol_error *err) {
  ol_run *run = &driver->run;

  driver->counts.check = moment_after(driver, checks_output(driver) ? OL_EVERY_EPOCH : OL_NEVER);
  driver->counts.next_pick = 1;
  if (!(run->flags & OL_EVALUATES_ITSELF) || run->here.evaluated)
    return OL_OK;
  return ol_run_evaluate_unbilled(run, err);
}

static ol_status loop(ol_driver *driver, int64_t stop_at, ol_error *err) {
  ol_run *run = &driver->run;
  if (run->iteration == 0)
    OL_TRY(begin(driver, err));
  driver->next_callback =
      moment_after(driver, driver->requests.callback ? driver->requests.every : OL_NEVER);
  plan_next_event(driver);
  for (;;) {
    if (has_come(driver, driver->next_event))
      OL_TRY(attend_to_events(driver, err));
    if (run->outcome != OL_RUNNING || run->iteration >= stop_at)
      return OL_OK;
    if (ol_interrupt && (driver->requests.stops_patiently || ol_interrupt == OL_INTERRUPT_PASSED))
      return ol_fail(err, OL_INTERRUPTED, "interrupted");
    OL_TRY(settle(driver, err));
    if (run->outcome == OL_RUNNING)
      OL_TRY(take_step(driver, stop_at, err));
  }
}

ol_status ol_driver_run(ol_driver *driver, int64_t steps, ol_error *err) {
  ol_run *run = &driver->run;
  if (run->outcome != OL_RUNNING)
    return OL_OK;
  driver->disturbed = run->here.evaluated;
  double now = ol_clock();
  driver->clock_at_pulse = now - driver->since_pulse;
  driver->clock_origin = now - driver->scales.seconds;
  driver->running = true;
  ol_status status = loop(driver, run->iteration + ol_min(steps, INT64_MAX - run->iteration), err);
  now = ol_clock();
  driver->since_pulse = now - driver->clock_at_pulse;
  driver->scales.seconds = now - driver->clock_origin;
  driver->running = false;
  return status;
}
