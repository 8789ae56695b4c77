/* A run's result as a Lua table. */
#include "bind/curvature/classification.h"
#include "bind/fields.h"
#include "bind/interrupt.h"
#include "bind/module.h"
#include "bind/problem.h"
#include "bind/solve/solver.h"
#include "bind/sums/stream.h"

static void push_evals(lua_State *L, const ol_evals *evals) {
  lua_createtable(L, 0, 5);
  olb_set_integer(L, "value", evals->value);
  olb_set_integer(L, "grad", evals->grad);
  olb_set_integer(L, "hvp", evals->hvp);
  olb_set_integer(L, "hessian", evals->hessian);
  olb_set_integer(L, "samples", evals->samples);
}

/* Pushes the history's columns from `first`, as many as `shape` takes. */
static void push_columns(lua_State *L, const ol_history *history, int64_t first,
                         const ol_shape *shape) {
  int64_t width = shape->rank == 2 ? shape->dim[1] : 1;
  double *to = ol_tensor_data(olb_new_tensor(L, OL_FLOAT64, shape));
  for (int64_t row = 0; row < shape->dim[0]; row++)
    for (int64_t i = 0; i < width; i++)
      *to++ = history->rows[row * history->width + first + i];
}

static void push_history(lua_State *L, const olb_solver *solver, int64_t rows) {
  const ol_driver *driver = &solver->driver;
  const ol_history *history = &driver->history;
  int64_t metrics = driver->requests.metric_count;
  lua_createtable(L, 0, 8);
  for (int column = 0; column < OL_HISTORY_COLUMNS; column++)
    if (column != OL_HISTORY_BATCH_VALUE || !isnan(driver->run.batch_value)) {
      push_columns(L, history, column, OL_VECTOR_SHAPE(rows));
      lua_setfield(L, -2, ol_history_names[column]);
    }
  for (int64_t i = 0; i < metrics; i++) {
    olb_push_kept(L, solver, "metric_names");
    lua_rawgeti(L, -1, i + 1);
    push_columns(L, history, OL_HISTORY_COLUMNS + i, OL_VECTOR_SHAPE(rows));
    lua_rawset(L, -4);
    lua_pop(L, 1);
  }
  if (driver->requests.record_x) {
    int64_t first = OL_HISTORY_COLUMNS + metrics;
    push_columns(L, history, first, OL_MATRIX_SHAPE(rows, history->width - first));
    lua_setfield(L, -2, "x");
  }
}

static void set_verdict(lua_State *L, const ol_run *run) {
  bool running = run->outcome == OL_RUNNING;
  olb_set_string(L, "status", ol_outcome_names[running ? OL_STOPPED : run->outcome]);
  olb_set_boolean(L, "converged", run->outcome == OL_CONVERGED);
  olb_set_string(L, "reason", running ? "paused" : run->reason);
  olb_set_string(L, "message", running ? "the run has not ended, and can go on" : run->message);
  if (!run->problem->estimated)
    return;
  olb_set_boolean(L, "estimated", true);
  lua_getfield(L, -1, "message");
  lua_pushliteral(L, "; the value and gradient are estimates from a fixed sample");
  lua_concat(L, 2);
  lua_setfield(L, -2, "message");
}

/* The stream is inherited, so that all of the table's own fields are plain data. */
static void push_online(lua_State *L, const ol_driver *driver) {
  const ol_run *run = &driver->run;
  lua_createtable(L, 0, 3);
  olb_push_doubles(L, OL_VECTOR_SHAPE(driver->history.loss_count), driver->history.losses);
  lua_setfield(L, -2, "losses");
  olb_set_integer(L, "seed", run->settings.seed);
  olb_set_integer(L, "batch", ol_max(run->settings.batch, 1));
  lua_createtable(L, 0, 1);
  lua_createtable(L, 0, 2);
  olb_describe_stream(L, run->problem);
  olb_push_kept(L, (const olb_solver *)driver, "set");
  lua_setfield(L, -2, "set");
  lua_setfield(L, -2, "__index");
  lua_setmetatable(L, -2);
}

/* A problem may know why a result of it misleads. */
static void let_problem_remark(lua_State *L, const olb_solver *solver) {
  int result = lua_gettop(L);
  olb_push_kept(L, solver, "oracle");
  lua_getiuservalue(L, -1, OLB_ORACLE_PROBLEM);
  if (luaL_getmetafield(L, -1, "__remark") != LUA_TNIL) {
    lua_insert(L, -2);
    lua_pushvalue(L, result);
    lua_call(L, 2, 0);
  }
  lua_settop(L, result);
}

void olb_push_result(lua_State *L, olb_solver *solver) {
  ol_driver *driver = &solver->driver;
  const ol_problem *problem = driver->run.problem;
  ol_result result;
  ol_error err;
  olb_activity before = solver->activity;
  olb_enter(L);
  solver->activity = OLB_BUSY;
  bool watching = driver->run.outcome == OL_CONVERGED && ol_interrupt_watch(false);
  ol_status status = ol_driver_result(driver, &result, &err);
  solver->activity = before;
  olb_check_watched(L, watching, status, &err);

  lua_createtable(L, 0, 16);
  olb_push_point(L, solver->layout, OL_FLOAT64, result.point->x);
  lua_setfield(L, -2, "x");
  olb_set_number(L, "value", result.point->f);
  olb_set_number(L, "grad_norm", result.point->grad_norm);
  set_verdict(L, &driver->run);
  olb_set_string(L, "method", driver->method->name);
  olb_set_integer(L, "iterations", driver->run.iteration);
  olb_set_number(L, "epochs", (double)result.evals.samples / (double)ol_epoch_size(problem));
  olb_set_number(L, "seconds", ol_driver_seconds(driver));
  push_evals(L, &result.evals);
  lua_setfield(L, -2, "evals");
  push_history(L, solver, result.history_rows);
  lua_setfield(L, -2, "history");
  if (driver->history.loss_count > 0) {
    push_online(L, driver);
    lua_setfield(L, -2, "online");
  }
  if (result.classification) {
    olb_push_classification(L, solver->layout, result.classification);
    lua_setfield(L, -2, "point");
  }
  const char *obstacle =
      problem->kind->why_not_replayed ? problem->kind->why_not_replayed(problem) : NULL;
  olb_set_boolean(L, "replayed", !obstacle);
  olb_set_string(L, "why_not_replayed", obstacle);
  olb_push_library(L, "optlua.solve.result", "metatable");
  lua_setmetatable(L, -2);
  if (driver->run.flags & OL_MINIMAX)
    olb_finish_game_result(L, solver);
  else if (!driver->run.prox)
    let_problem_remark(L, solver);
}
