/* What goes on around the driver's loop: callbacks, metrics, Ctrl-C, periodic checkpoints and the
 * progress bar. */
#include "bind/interrupt.h"
#include "bind/solve/solver.h"
#include "core/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
  olb_solver *solver;
  bool stop;
  const double *x;
  double *values;
} errand;

static int call_callback(lua_State *L) {
  errand *job = lua_touserdata(L, 1);
  olb_push_kept(L, job->solver, "callback");
  olb_recall(L, job->solver);
  lua_call(L, 1, 1);
  job->stop = lua_isboolean(L, -1) && lua_toboolean(L, -1); /* io.write, for one, returns a file */
  return 0;
}

ol_status olb_call_back(ol_driver *driver, bool *stop, ol_error *err) {
  errand job = {.solver = (olb_solver *)driver};
  job.solver->activity = OLB_IN_CALLBACK;
  ol_status status = olb_call(job.solver->context, call_callback, &job, err);
  job.solver->activity = OLB_BUSY;
  *stop = job.stop;
  return status;
}

static int call_metrics(lua_State *L) {
  const errand *job = lua_touserdata(L, 1);
  olb_push_kept(L, job->solver, "metrics");
  for (int64_t i = 0; i < job->solver->driver.requests.metric_count; i++) {
    lua_rawgeti(L, 2, i + 1);
    olb_push_point(L, job->solver->layout, OL_FLOAT64, job->x);
    lua_call(L, 1, 1);
    if (lua_type(L, 3) != LUA_TNUMBER) {
      olb_push_kept(L, job->solver, "metric_names");
      lua_rawgeti(L, -1, i + 1);
      olb_error(L, "metric '%.60s' must return a number, got %s", lua_tostring(L, -1),
                luaL_typename(L, 3));
    }
    job->values[i] = lua_tonumber(L, 3);
    lua_pop(L, 1);
  }
  return 0;
}

ol_status olb_take_metrics(ol_driver *driver, const double *x, double *values, ol_error *err) {
  errand job = {.solver = (olb_solver *)driver, .x = x, .values = values};
  return olb_call(job.solver->context, call_metrics, &job, err);
}

static int call_save(lua_State *L) {
  olb_update_checkpoint(L, lua_touserdata(L, 1));
  return 0;
}

/* Saving takes at most a twentieth of the time, and a crash loses at most a fifth of the work so
 * far, or half a minute. */
static ol_status save_periodically(olb_solver *solver, ol_error *err) {
  double began = ol_clock();
  OL_TRY(olb_call(solver->context, call_save, solver, err));
  double cost = ol_clock() - began, seconds = ol_driver_seconds(&solver->driver);
  solver->next_save = seconds + fmax(20 * cost, fmin(seconds / 4, 30));
  return OL_OK;
}

/* The share of the nearest budget that is spent; 0 for a budget that few runs come near. */
static double share_spent(const ol_driver *driver, double seconds) {
  if (driver->default_budget && !(driver->run.flags & OL_FIXED_STEP))
    return 0;
  double share = fmax((double)driver->run.iteration / (double)driver->max_iter,
                      (double)driver->counts.spent / (double)driver->max_samples);
  return fmin(fmax(share, seconds / driver->run.settings.max_time), 1);
}

static void draw_bar(olb_solver *solver, double seconds) {
  static const char filled[] = "################", empty[] = "................";
  const ol_run *run = &solver->driver.run;
  double share = share_spent(&solver->driver, seconds);
  int width = (int)sizeof filled - 1, done = (int)(share * width);
  double value = run->here.evaluated ? run->here.f : solver->driver.measured_value;
  bool from_batch = !isnan(run->batch_value);
  fprintf(stderr, "\r%.16s [%.*s%.*s] %3.0f%%  step %" PRId64 "  %s %.6g  %.0f s\033[K",
          solver->driver.method->name, done, filled, width - done, empty, 100 * share,
          run->iteration, from_batch ? "batch" : "value", from_batch ? run->batch_value : value,
          seconds);
  solver->bar_shown = true;
}

ol_status olb_pulse(ol_driver *driver, ol_error *err) {
  olb_solver *solver = (olb_solver *)driver;
  double seconds = driver->clock_at_pulse - driver->clock_origin;
  if (seconds >= solver->next_bar) {
    solver->next_bar = isatty(STDERR_FILENO) ? seconds + 0.1 : INFINITY;
    if (isfinite(solver->next_bar))
      draw_bar(solver, seconds);
  }
  return solver->checkpoint && seconds >= solver->next_save ? save_periodically(solver, err)
                                                            : OL_OK;
}

void olb_run_solver(lua_State *L, olb_solver *solver, int64_t steps) {
  ol_driver *driver = &solver->driver;
  /* One step returns to Lua soon enough for the host's own handler. */
  bool watching = (steps > 1 || solver->checkpoint) && ol_interrupt_watch(solver->checkpoint);
  bool was_running = driver->run.outcome == OL_RUNNING;
  ol_error err;
  olb_enter(L);
  solver->activity = OLB_BUSY;
  ol_status status = ol_driver_run(driver, steps, &err);
  bool ended = status == OL_OK && was_running && driver->run.outcome != OL_RUNNING;
  bool held = ol_interrupt == OL_INTERRUPT_HELD && (status == OL_OK || status == OL_INTERRUPTED);
  if (solver->checkpoint && (ended || held) && save_periodically(solver, &err) != OL_OK)
    status = err.status;
  solver->activity = OLB_IDLE;
  if (solver->bar_shown && (steps > 1 || ended)) {
    fputs("\r\033[K", stderr);
    solver->bar_shown = false;
  }
  olb_check_watched(L, watching, status, &err);
}
