/* Fits a penalty or a set to the points of one problem. */
#include "bind/options.h"
#include "bind/problems/prox_value.h"
#include "kernels/vector.h"

#include <inttypes.h>

enum { FITTED_SOURCE = 1, FITTED_LAYOUT, FITTED_SET };

typedef struct {
  ol_prox core, within_set;
  olb_context *context;
  const olb_layout *layout;
  ol_pool pool;
} fitted;

static void release_fitted(void *self) { ol_pool_free(&((fitted *)self)->pool); }

static const olb_class fitted_class = {
    .name = "fitted prox", .size = sizeof(fitted), .user_values = 3, .release = release_fitted};

typedef struct {
  const fitted *prox;
  const double *x;
  double step;
  double *answer;
} custom_call;

static void push_custom_call(lua_State *L, const custom_call *call, int function) {
  olb_recall(L, call->prox);
  lua_getiuservalue(L, -1, FITTED_SOURCE);
  lua_getiuservalue(L, -1, function);
  olb_push_point(L, call->prox->layout, OL_FLOAT64, call->x);
}

/* An intercept is shown to the user's functions as 0, and keeps its value. */
static custom_call start_custom_call(const ol_prox *self, const double *x) {
  ol_copy(self->size, x, self->scratch);
  ol_fill(((const fitted *)self)->layout->size - self->size, 0, self->scratch + self->size);
  return (custom_call){.prox = (const fitted *)self, .x = self->scratch};
}

static int call_custom_prox(lua_State *L) {
  const custom_call *call = lua_touserdata(L, 1);
  push_custom_call(L, call, OLB_CUSTOM_PROX);
  lua_pushnumber(L, call->step);
  lua_call(L, 2, 1);
  const ol_prox *core = &call->prox->core;
  olb_read_point(L, call->prox->layout, -1, "what `prox` returns", OL_FLOAT64, core->scratch);
  ol_copy(core->size, core->scratch, call->answer);
  return 0;
}

static int call_custom_value(lua_State *L) {
  const custom_call *call = lua_touserdata(L, 1);
  push_custom_call(L, call, OLB_CUSTOM_VALUE);
  lua_call(L, 1, 1);
  if (lua_type(L, -1) != LUA_TNUMBER)
    olb_error(L, "a custom penalty's `value` must return a number, got %s", luaL_typename(L, -1));
  *call->answer = lua_tonumber(L, -1);
  return 0;
}

static ol_status custom_apply(const ol_prox *self, double *x, double step, ol_error *err) {
  custom_call call = start_custom_call(self, x);
  call.step = step;
  call.answer = x;
  return olb_call(call.prox->context, call_custom_prox, &call, err);
}

static ol_status custom_value(const ol_prox *self, const double *x, double *value, ol_error *err) {
  custom_call call = start_custom_call(self, x);
  call.answer = value;
  return olb_call(call.prox->context, call_custom_value, &call, err);
}

static void check_count(lua_State *L, const fitted *prox, int64_t count, const char *what) {
  if (count != prox->core.size && count != prox->layout->size)
    olb_error(L, "there are %" PRId64 " %s, but the point has %" PRId64 " entries", count, what,
              prox->core.size);
}

static const double *fit_entries(lua_State *L, fitted *prox, const olb_entries *entries,
                                 int64_t count, const char *what) {
  if (!entries->repeats) {
    if (entries->values && what)
      check_count(L, prox, entries->count, what);
    return entries->values;
  }
  double *values = olb_take_doubles(L, &prox->pool, count);
  ol_fill(count, entries->values[0], values);
  return values;
}

static void fit_groups(lua_State *L, fitted *prox, const olb_prox_value *source) {
  ol_prox *core = &prox->core;
  if (source->labels_each_entry)
    check_count(L, prox, source->member_count, "group labels");
  int64_t *group = olb_take(L, &prox->pool, prox->layout->size, sizeof *group);
  memset(group, -1, (size_t)prox->layout->size * sizeof *group);
  for (int64_t i = 0; i < source->member_count; i++) {
    int64_t entry = source->members[2 * i];
    if (entry >= prox->layout->size)
      olb_error(L, "a group has entry %" PRId64 ", but the point has %" PRId64 " entries",
                entry + 1, prox->layout->size);
    group[entry] = source->members[2 * i + 1];
  }
  core->group = group;
  core->group_count = source->group_count;
  core->scratch = olb_take_doubles(L, &prox->pool, source->group_count);
  core->weights = fit_entries(L, prox, &source->weights, source->group_count, NULL);
}

/* Entries are matched by position, which is by name only if the names are the point's. */
static void check_structures(lua_State *L, int source, const olb_layout *layout) {
  if (!olb_has_structure(layout))
    return;
  lua_getiuservalue(L, source, OLB_STRUCTURES);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 2))
    olb_push_flat(L, layout, -1, lua_tostring(L, -2), OL_FLOAT64);
  lua_pop(L, 1);
}

const ol_prox *olb_push_prox(lua_State *L, int index, olb_prox_role role, const char *what,
                             int layout, int64_t skipped) {
  index = lua_absindex(L, index);
  layout = lua_absindex(L, layout);
  const olb_prox_value *source = olb_test_object(L, index, &olb_prox_classes[role]);
  if (!source)
    olb_error(L, "%s must come from %s, got %s", what, role == OLB_SET ? "ol.sets" : "ol.prox",
              olb_test_object(L, index, &olb_prox_classes[!role])
                  ? (role == OLB_SET ? "a penalty: pass it as `prox`" : "a set: pass it as `set`")
                  : luaL_typename(L, index));
  fitted *prox = olb_push_object(L, &fitted_class);
  lua_pushvalue(L, index);
  lua_setiuservalue(L, -2, FITTED_SOURCE);
  lua_pushvalue(L, layout);
  lua_setiuservalue(L, -2, FITTED_LAYOUT);
  prox->context = olb_context_of(L);
  prox->layout = lua_touserdata(L, layout);

  check_structures(L, index, prox->layout);

  ol_prox *core = &prox->core;
  int64_t size = prox->layout->size - skipped;
  *core = (ol_prox){
      .form = source->form, .size = size, .ridge = source->ridge, .radius = source->radius};
  core->low = fit_entries(L, prox, &source->low, size, "lower bounds");
  core->high = fit_entries(L, prox, &source->high, size, "upper bounds");
  core->center = fit_entries(L, prox, &source->center, size, "entries in the center");
  if (source->form == OL_PROX_GROUP_L2)
    fit_groups(L, prox, source);
  else
    core->weights = fit_entries(L, prox, &source->weights, size, "weights");
  if (source->form == OL_PROX_CUSTOM) {
    core->scratch = olb_take_doubles(L, &prox->pool, prox->layout->size);
    core->custom_apply = custom_apply;
    core->custom_value = custom_value;
    olb_remember(L, -1);
  }
  return core;
}

const ol_prox *olb_push_prox_option(lua_State *L, int options, int problem, int layout,
                                    int64_t intercepts) {
  int top = lua_gettop(L), penalty = top + 1, set = top + 2;
  olb_push_option(L, options, "prox");
  if (olb_push_option(L, options, "set") == LUA_TNIL && problem && lua_istable(L, problem)) {
    lua_getfield(L, problem, "set");
    lua_replace(L, set);
  }
  const ol_prox *prox = NULL;
  if (lua_toboolean(L, set))
    prox = olb_push_prox(L, set, OLB_SET, "option 'set'", layout, 0);
  else
    lua_pushnil(L);
  if (lua_toboolean(L, penalty)) {
    const ol_prox *within = prox;
    prox = olb_push_prox(L, penalty, OLB_PENALTY, "option 'prox'", layout, intercepts);
    if (within) {
      ol_prox *both = &((fitted *)lua_touserdata(L, -1))->within_set;
      ol_error err;
      olb_check(L, ol_prox_within(prox, within, both, &err), &err);
      prox = both;
    }
    lua_insert(L, -2);
    lua_setiuservalue(L, -2, FITTED_SET);
  }
  lua_replace(L, top + 1);
  lua_settop(L, top + 1);
  return prox;
}
