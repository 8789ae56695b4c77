/* From a problem, a start and a table of options to a solver. */
#include "bind/data/path.h"
#include "bind/module.h"
#include "bind/options.h"
#include "bind/problem.h"
#include "bind/problems/prox.h"
#include "bind/solve/schedule.h"
#include "bind/solve/solver.h"

#include <string.h>

enum { MOST_UNKNOWNS_RECORDED = 3 };

typedef struct {
  bool record_x, progress;
} switches;

static const ol_option host_options[] = {OL_BOOLEAN(switches, record_x, false),
                                         OL_BOOLEAN(switches, progress, true),
                                         OL_OTHER("method"),
                                         OL_OTHER("lr"),
                                         OL_OTHER("prox"),
                                         OL_OTHER("set"),
                                         OL_OTHER("callback"),
                                         OL_OTHER("every"),
                                         OL_OTHER("record"),
                                         OL_OTHER("metrics"),
                                         OL_OTHER("checkpoint"),
                                         {0}};

int olb_push_kept(lua_State *L, const olb_solver *solver, const char *name) {
  olb_recall(L, solver);
  lua_getiuservalue(L, -1, 1);
  int type = lua_getfield(L, -1, name);
  lua_replace(L, -3);
  lua_pop(L, 1);
  return type;
}

void olb_keep(lua_State *L, const olb_solver *solver, const char *name) {
  olb_recall(L, solver);
  lua_getiuservalue(L, -1, 1);
  lua_rotate(L, -3, 2);
  lua_setfield(L, -2, name);
  lua_pop(L, 2);
}

static int64_t read_period(lua_State *L, int options, const char *name, int64_t otherwise) {
  int type = olb_push_option(L, options, name), exact = 0;
  int64_t period = type == LUA_TNUMBER ? lua_tointegerx(L, -1, &exact) : 0;
  if (type == LUA_TNIL)
    period = otherwise;
  else if (type == LUA_TSTRING && strcmp(lua_tostring(L, -1), "epoch") == 0)
    period = OL_EVERY_EPOCH;
  else if (!exact || period < 1)
    olb_error(L, "option '%s' must be a number of iterations, at least 1, or 'epoch'; got %.60s",
              name, luaL_tolstring(L, -1, NULL));
  lua_pop(L, 1);
  return period;
}

/* Keeps their names, sorted, and their functions in the same order. */
static int64_t read_metrics(lua_State *L, const olb_solver *solver, int options) {
  if (olb_push_option(L, options, "metrics") == LUA_TNIL) {
    lua_pop(L, 1);
    return 0;
  }
  olb_push_library(L, "optlua.solve.metrics", "list");
  lua_insert(L, -2);
  lua_call(L, 1, 2);
  int64_t count = (int64_t)lua_rawlen(L, -1);
  olb_keep(L, solver, "metrics");
  olb_keep(L, solver, "metric_names");
  return count;
}

static void read_requests(lua_State *L, olb_solver *solver, int options, const switches *flags) {
  ol_requests *requests = &solver->driver.requests;
  const ol_problem *problem = solver->driver.run.problem;
  int top = lua_gettop(L);
  if (olb_push_option(L, options, "lr") != LUA_TNIL) {
    requests->lr = olb_check_schedule(L, "option 'lr'");
    olb_keep(L, solver, "lr");
  }
  if (olb_push_option(L, options, "callback") != LUA_TNIL) {
    if (!lua_isfunction(L, -1))
      olb_error(L, "option 'callback' must be a function, got %s", luaL_typename(L, -1));
    requests->callback = olb_call_back;
    olb_keep(L, solver, "callback");
  }
  if (olb_push_option(L, options, "checkpoint") != LUA_TNIL) {
    if (lua_type(L, -1) != LUA_TSTRING)
      olb_error(L, "option 'checkpoint' must be a file name, got %s", luaL_typename(L, -1));
    solver->checkpoint = olb_check_path(L, -1);
    olb_keep(L, solver, "checkpoint");
  }
  requests->every = read_period(L, options, "every", 1);
  requests->metrics = olb_take_metrics;
  requests->metric_count = read_metrics(L, solver, options);
  int64_t for_metrics = problem->rows ? OL_EVERY_EPOCH : 1;
  requests->record =
      read_period(L, options, "record", requests->metric_count ? for_metrics : OL_NEVER);
  requests->record_x = olb_push_option(L, options, "record_x") == LUA_TNIL
                           ? problem->size <= MOST_UNKNOWNS_RECORDED
                           : flags->record_x;
  requests->pulse = olb_pulse;
  requests->stops_patiently = solver->checkpoint != NULL;
  solver->next_bar = flags->progress ? 1 : INFINITY;
  lua_settop(L, top);
}

static switches read_method(lua_State *L, olb_solver *solver, int options) {
  ol_driver *driver = &solver->driver;
  if (!driver->method)
    driver->method = olb_push_method_option(L, options, "auto");
  else if (olb_push_option(L, options, "method") != LUA_TNIL)
    olb_error(L, "%s takes no option 'method'", driver->method->name);
  olb_keep(L, solver, "method");
  driver->self = olb_take(L, &driver->run.pool, 1, driver->method->size);
  switches flags;
  olb_option_group groups[] = {{driver->method->options, driver->self},
                               {ol_settings_options, &driver->run.settings},
                               {host_options, &flags}};
  olb_refuse_foreign_options(L, options, driver->method);
  olb_read_option_groups(L, options, groups, OL_COUNT(groups));
  solver->user_defined = olb_is_user_method(driver->method);
  return flags;
}

static void read_problem(lua_State *L, olb_solver *solver, int problem, int x0, int options) {
  ol_run *run = &solver->driver.run;
  solver->layout = olb_push_layout(L, x0);
  int layout = lua_gettop(L);
  run->problem = olb_push_oracle(L, problem, x0, layout);
  olb_keep(L, solver, "oracle");
  run->prox = olb_push_prox_option(L, options, problem, layout, run->problem->intercepts);
  olb_keep(L, solver, "prox");
  olb_keep(L, solver, "layout");
  olb_push_option(L, options, "set");
  olb_keep(L, solver, "set");
}

static int push_field(lua_State *L, int table, const char *name) {
  lua_getfield(L, table, name);
  return lua_gettop(L);
}

/* Stack slots. For a game there is a plan, and the others hold what the plan made of them. */
typedef struct {
  int problem, x0, options, plan;
} arguments;

/* Pushes a solver that knows its method and nothing else yet. */
static olb_solver *push_with_method(lua_State *L, const ol_method *method, arguments *at,
                                    switches *flags) {
  if (!method && olb_push_game_plan(L, at->problem, at->x0, at->options)) {
    at->plan = lua_gettop(L);
    luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
    method = olb_game_method(L, at->plan);
    at->problem = push_field(L, at->plan, "payoff");
    at->x0 = push_field(L, at->plan, "start");
    at->options = push_field(L, at->plan, "options");
  }
  olb_solver *solver = olb_push_object(L, &olb_solver_class);
  lua_createtable(L, 0, 8);
  lua_setiuservalue(L, -2, 1);
  olb_remember(L, -1);
  solver->context = olb_enter(L);
  solver->activity = OLB_BUSY;
  solver->driver.method = method;
  *flags = read_method(L, solver, at->options);
  return solver;
}

const ol_method *olb_push_checked_method(lua_State *L, int problem, int x0, int options) {
  static ol_problem no_problem;
  arguments at = {problem, x0, options};
  switches flags;
  olb_solver *solver = push_with_method(L, NULL, &at, &flags);
  solver->driver.run.problem = &no_problem;
  read_requests(L, solver, at.options, &flags);
  olb_push_kept(L, solver, "method");
  return solver->driver.method;
}

olb_solver *olb_push_solver(lua_State *L, const ol_method *method, int problem, int x0,
                            int options) {
  arguments at = {problem, x0, options};
  switches flags;
  olb_solver *solver = push_with_method(L, method, &at, &flags);
  read_problem(L, solver, at.problem, at.x0, at.options);
  read_requests(L, solver, at.options, &flags);
  if (at.plan)
    olb_seat_players(L, solver, at.plan);
  if (solver->user_defined)
    olb_prepare_user_method(L, solver, at.options);

  double *start = olb_take_doubles(L, &solver->driver.run.pool, solver->layout->size);
  olb_read_point(L, solver->layout, at.x0, "the start", OL_FLOAT64, start);
  ol_error err;
  olb_enter(L);
  olb_check(L, ol_driver_start(&solver->driver, start, &err), &err);
  solver->activity = OLB_IDLE;
  olb_mention_unused_options(L, solver, at.options);
  if (solver->checkpoint)
    olb_open_checkpoint(L, solver);
  return solver;
}
