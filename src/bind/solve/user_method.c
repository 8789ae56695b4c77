/* ol.define_method: a descriptor whose functions call Lua. */
#include "bind/solve/user_method.h"

#include "bind/data/rng.h"
#include "bind/module.h"
#include "bind/options.h"
#include "bind/solve/schedule.h"
#include "kernels/vector.h"
#include "methods/list.h"

#include <inttypes.h>

/* A userdata, whose user value is the checked definition. */
typedef struct {
  ol_method method;
  ol_option options[]; /* their names; Lua holds their values */
} user_method;

static void push_definition_field(lua_State *L, const olb_solver *solver, const char *name) {
  olb_push_kept(L, solver, "method");
  lua_getiuservalue(L, -1, 1);
  lua_getfield(L, -1, name);
  lua_replace(L, -3);
  lua_pop(L, 1);
}

static void push_oracle_and_options(lua_State *L, olb_solver *solver) {
  olb_push_kept(L, solver, "user_oracle");
  olb_push_kept(L, solver, "user_options");
  if (solver->driver.run.has_lr) {
    lua_pushnumber(L, ((const olb_user_run *)solver->driver.self)->lr);
    lua_setfield(L, -2, "lr");
  }
}

static int call_init(lua_State *L) {
  olb_solver *solver = lua_touserdata(L, 1);
  const ol_run *run = &solver->driver.run;
  push_definition_field(L, solver, "init");
  if (!lua_isnil(L, -1)) {
    olb_push_doubles(L, OL_VECTOR_SHAPE(run->n), run->here.x);
    push_oracle_and_options(L, solver);
    lua_call(L, 3, 1);
  }
  if (lua_isnil(L, -1))
    lua_newtable(L);
  olb_keep(L, solver, "user_state");
  return 0;
}

static int call_step(lua_State *L) {
  olb_solver *solver = lua_touserdata(L, 1);
  ol_run *run = &solver->driver.run;
  push_definition_field(L, solver, "step");
  olb_push_doubles(L, OL_VECTOR_SHAPE(run->n), run->here.x);
  olb_push_kept(L, solver, "user_state");
  push_oracle_and_options(L, solver);
  lua_call(L, 4, 1);
  olb_read_flat(L, -1, run->n, "the point that `step` returns", run->trial.x);
  return 0;
}

static ol_status call_user(ol_run *run, olb_user_run *self, lua_CFunction body, ol_error *err) {
  olb_solver *solver = (olb_solver *)run;
  if (run->has_lr)
    OL_TRY(ol_run_lr(run, &self->lr, err));
  self->in_call = true;
  ol_status status = olb_call(solver->context, body, solver, err);
  self->in_call = false;
  return status;
}

static ol_status user_start(ol_run *run, void *state, ol_error *err) {
  olb_user_run *self = state;
  if (ol_has_batches(run->problem))
    ol_sampler_start(&self->sampler, run, OL_SHUFFLE);
  if (ol_has_batches(run->problem) && (run->flags & OL_TAKES_BATCHES))
    ol_run_default_epochs(run, OL_DEFAULT_EPOCHS);
  else
    run->flags |= OL_EVALUATES_ITSELF;
  *self->rng = ol_rng_split(run->rng, 1);
  ol_run_keep(run, "rng", OL_INT64, OL_RNG_WORDS, self->rng);
  ol_run_state(run, "estimate", OL_FLOAT64, run->n, &self->estimate);
  OL_TRY(ol_pool_check(&run->pool, err));
  run->estimate = self->estimate;
  return call_user(run, self, call_init, err);
}

/* The driver's tests are off the counters, which show what the method asked for. Their gradient
 * answers the method's next request for it. */
static ol_status user_step(ol_run *run, void *state, ol_error *err) {
  olb_user_run *self = state;
  self->fresh_gradient = run->here.evaluated && !ol_driver_of(run)->disturbed;
  OL_TRY(call_user(run, self, call_step, err));
  ol_project(run->prox, run->trial.x, NULL);
  ol_run_advance(run, false);
  if (!(run->flags & OL_EVALUATES_ITSELF)) {
    if (!ol_all_finite(run->n, run->here.x))
      ol_driver_finish_nonfinite(ol_driver_of(run), &run->here);
    return OL_OK;
  }
  return ol_run_evaluate_unbilled(run, err);
}

bool olb_is_user_method(const ol_method *method) { return method->step == user_step; }

void olb_prepare_user_method(lua_State *L, olb_solver *solver, int options) {
  olb_push_library(L, "optlua.solve.definition", "options_for");
  push_definition_field(L, solver, "options");
  lua_pushvalue(L, options);
  lua_call(L, 2, 2);
  olb_keep(L, solver, "user_settings");
  ol_driver *driver = &solver->driver;
  if (lua_getfield(L, -1, "lr") != LUA_TNIL) {
    driver->requests.lr = olb_check_schedule(L, "option 'lr'");
    lua_pushvalue(L, -1);
    olb_keep(L, solver, "lr");
  }
  if (lua_getfield(L, -2, "batch") != LUA_TNIL)
    driver->run.settings.batch = ol_max(olb_check_integer(L, -1, "option 'batch'"), 1);
  lua_pop(L, 2);
  olb_keep(L, solver, "user_options");
  ((olb_user_run *)driver->self)->rng = olb_push_rng(L, ol_rng_seeded(0));
  olb_keep(L, solver, "user_rng");
  olb_push_user_oracle(L, solver);
  olb_keep(L, solver, "user_oracle");
}

static bool is_set_in(lua_State *L, int table, const char *name) {
  lua_getfield(L, table, name);
  bool set = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return set;
}

/* Defining a name again replaces it, as reloading a file does; solvers keep what they began with.
 */
static int l_define_method(lua_State *L) {
  enum { DEFINITION = 1, NAME, OPTION_NAMES, METHOD };
  lua_settop(L, 1);
  olb_push_library(L, "optlua.solve.definition", "check");
  lua_insert(L, 1);
  lua_call(L, 1, 1);
  lua_getfield(L, DEFINITION, "name");
  lua_getfield(L, DEFINITION, "option_names");
  const char *name = lua_tostring(L, NAME);
  if (ol_find_method(name))
    olb_error(L, "'%s' is the name of a built-in method", name);

  size_t count = lua_rawlen(L, OPTION_NAMES);
  user_method *made = lua_newuserdatauv(L, sizeof *made + (count + 1) * sizeof(ol_option), 1);
  for (size_t i = 0; i <= count; i++) {
    lua_rawgeti(L, OPTION_NAMES, (lua_Integer)i + 1);
    made->options[i] = (ol_option)OL_OTHER(lua_tostring(L, -1));
    lua_pop(L, 1);
  }
  int takes = is_set_in(L, DEFINITION, "proximal") ? OL_TAKES_PROX | OL_TAKES_SET : 0;
  takes |= is_set_in(L, DEFINITION, "stochastic") ? OL_TAKES_BATCHES : 0;
  made->method = (ol_method){.name = name,
                             .flags = OL_OWN_GRADIENTS | OL_FIXED_STEP | takes,
                             .options = made->options,
                             .size = sizeof(olb_user_run),
                             .start = user_start,
                             .step = user_step};
  lua_pushvalue(L, DEFINITION);
  lua_setiuservalue(L, METHOD, 1);

  olb_push_user_methods(L);
  if (!is_set_in(L, -1, name)) {
    lua_pushvalue(L, NAME);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  }
  lua_pushvalue(L, METHOD);
  lua_setfield(L, -2, name);
  return 0;
}

void olb_open_user_methods(lua_State *L) {
  static const luaL_Reg functions[] = {{"define_method", l_define_method}, {0}};
  olb_add_functions(L, NULL, functions, OLB_HAS_EFFECTS);
}
