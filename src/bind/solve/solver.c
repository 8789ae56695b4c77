/* ol.minimize, ol.solver and ol.critical_point. */
#include "bind/solve/solver.h"

#include "bind/data/path.h"
#include "bind/module.h"
#include "methods/critical_point.h"

#include <inttypes.h>
#include <string.h>

/* `most` is the deepest into a run that the call may be made. */
static olb_solver *check_solver(lua_State *L, olb_activity most) {
  olb_solver *solver = olb_check_object(L, 1, &olb_solver_class);
  if (solver->activity == OLB_IN_CALLBACK && most == OLB_IDLE)
    olb_error(L, "this solver is running: its own callback may read or save it, but not step, run "
                 "or restore it (return true to stop it)");
  if (solver->activity == OLB_BUSY)
    olb_error(L, "this solver is running: it cannot be used from the functions that it calls");
  return solver;
}

static int l_step(lua_State *L) {
  olb_solver *solver = check_solver(L, OLB_IDLE);
  int64_t steps = lua_isnoneornil(L, 2) ? 1 : olb_check_integer(L, 2, "the number of steps");
  if (steps < 0)
    olb_error(L, "the number of steps must be at least 0, got %" PRId64, steps);
  olb_run_solver(L, solver, steps);
  lua_pushboolean(L, solver->driver.run.outcome == OL_RUNNING);
  return 1;
}

static int l_run(lua_State *L) {
  olb_solver *solver = check_solver(L, OLB_IDLE);
  olb_run_solver(L, solver, INT64_MAX);
  olb_push_result(L, solver);
  return 1;
}

static int l_result(lua_State *L) {
  olb_push_result(L, check_solver(L, OLB_IN_CALLBACK));
  return 1;
}

static int l_save(lua_State *L) {
  olb_solver *solver = check_solver(L, OLB_IN_CALLBACK);
  olb_save_solver(L, solver, olb_check_path(L, 2));
  return 0;
}

static int l_restore(lua_State *L) {
  olb_solver *solver = check_solver(L, OLB_IDLE);
  olb_restore_solver(L, solver, olb_path_to_read(L, olb_check_path(L, 2)));
  lua_settop(L, 1);
  return 1;
}

static void push_player(lua_State *L, olb_solver *solver, const char *name) {
  olb_push_point(L, solver->layout, OL_FLOAT64, ol_driver_x(&solver->driver));
  lua_getfield(L, -1, name);
}

static const double *estimate_of(ol_driver *driver) {
  ol_driver_x(driver); /* which brings a held estimate up to date */
  return driver->run.estimate ? driver->run.estimate : driver->run.trial.g;
}

static int l_index(lua_State *L) {
  olb_solver *solver = olb_check_object(L, 1, &olb_solver_class);
  const ol_run *run = &solver->driver.run;
  const char *key = lua_type(L, 2) == LUA_TSTRING ? lua_tostring(L, 2) : "";
  if (strcmp(key, "iteration") == 0)
    lua_pushinteger(L, run->iteration);
  else if ((run->flags & OL_MINIMAX) && (strcmp(key, "x") == 0 || strcmp(key, "y") == 0))
    push_player(L, solver, key);
  else if (strcmp(key, "x") == 0)
    olb_push_point(L, solver->layout, OL_FLOAT64, ol_driver_x(&solver->driver));
  else if (strcmp(key, "estimate") == 0 && run->iteration > 0)
    olb_push_point(L, solver->layout, OL_FLOAT64, estimate_of(&solver->driver));
  else
    lua_getfield(L, lua_upvalueindex(1), key);
  return 1;
}

static int l_newindex(lua_State *L) {
  olb_error(L, "a solver's fields cannot be set; make a new solver to start from another point");
}

static int l_tostring(lua_State *L) {
  const olb_solver *solver = olb_check_object(L, 1, &olb_solver_class);
  const ol_run *run = &solver->driver.run;
  lua_pushfstring(L, "solver (%s, %I unknown%s): %s at iteration %I", solver->driver.method->name,
                  (lua_Integer)run->n, run->n == 1 ? "" : "s", ol_outcome_names[run->outcome],
                  (lua_Integer)run->iteration);
  return 1;
}

static void release_solver(void *solver) { ol_driver_release(solver); }

static const luaL_Reg metamethods[] = {
    {"__index", l_index}, {"__newindex", l_newindex}, {"__tostring", l_tostring}, {0}};
static const luaL_Reg methods[] = {{"step", l_step}, {"run", l_run},         {"result", l_result},
                                   {"save", l_save}, {"restore", l_restore}, {0}};

const olb_class olb_solver_class = {.name = "solver",
                                    .size = sizeof(olb_solver),
                                    .user_values = 1,
                                    .release = release_solver,
                                    .metamethods = metamethods,
                                    .methods = methods};

static olb_solver *push_from_arguments(lua_State *L, const ol_method *method) {
  lua_settop(L, 3);
  if (lua_isnil(L, 2) && lua_istable(L, 1)) {
    lua_getfield(L, 1, "x0");
    lua_replace(L, 2);
  }
  return olb_push_solver(L, method, 1, 2, 3);
}

static int l_solver(lua_State *L) {
  push_from_arguments(L, NULL);
  return 1;
}

static int run_to_end(lua_State *L, const ol_method *method) {
  olb_solver *solver = push_from_arguments(L, method);
  olb_run_solver(L, solver, INT64_MAX);
  olb_push_result(L, solver);
  /* Unless the user's code has seen the solver, its memory need not wait for the collector. */
  if (!solver->driver.requests.callback && !solver->user_defined)
    ol_driver_release(&solver->driver);
  return 1;
}

static int l_minimize(lua_State *L) { return run_to_end(L, NULL); }
static int l_critical_point(lua_State *L) { return run_to_end(L, &ol_method_critical_point); }

void olb_open_solver(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"minimize", l_minimize}, {"solver", l_solver}, {"critical_point", l_critical_point}, {0}};
  olb_add_functions(L, NULL, functions, OLB_HAS_EFFECTS);
}
