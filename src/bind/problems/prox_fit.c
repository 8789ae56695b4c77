/* Fits a penalty or a set to the points of one problem. */
#include "bind/module.h"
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

static const double *spread(lua_State *L, fitted *prox, const olb_entries *entries, int64_t count) {
  if (!entries->repeats)
    return entries->values;
  double *values = olb_take_doubles(L, &prox->pool, count);
  ol_fill(count, entries->values[0], values);
  return values;
}

/* The fitted prox is on top of the stack. */
static const double *align_fields(lua_State *L, fitted *prox, const olb_entries *entries,
                                  const char *what, double missing) {
  int top = lua_gettop(L);
  double *values = olb_take_doubles(L, &prox->pool, prox->layout->size);
  lua_getiuservalue(L, top, FITTED_SOURCE);
  lua_getiuservalue(L, -1, OLB_GIVEN_FIELDS);
  olb_push_library(L, "optlua.sums.fields", "aligned");
  lua_rawgeti(L, -2, entries->field_list);
  olb_push_point(L, prox->layout, OL_FLOAT64, values);
  lua_pushstring(L, what);
  lua_pushnumber(L, missing);
  lua_call(L, 4, 1);
  const ol_tensor *aligned = olb_check_dense(L, -1, OL_FLOAT64);
  check_count(L, prox, ol_tensor_size(aligned), what);
  ol_copy(ol_tensor_size(aligned), ol_tensor_data(aligned), values);
  lua_settop(L, top);
  return values;
}

/* A vector stands for the flat form of any point. A matrix may lack the row of intercepts. */
static void check_shape(lua_State *L, const ol_shape *given, const ol_shape *point,
                        const char *what) {
  bool fits = given->rank == point->rank;
  for (int dim = 1; fits && dim < given->rank; dim++)
    fits = given->dim[dim] == point->dim[dim];
  if (!fits && given->rank > 1 && point->rank > 1)
    olb_error(L, "the %s have the shape %s, but the point has %s", what, ol_shape_text(given).text,
              ol_shape_text(point).text);
}

/* Gives a number for each entry of the point, or NULL if there are none. `missing` is that of the
 * fields that are left out. */
static const double *fit_entries(lua_State *L, fitted *prox, const olb_entries *entries,
                                 const char *what, double missing) {
  const olb_entry *point = prox->layout->entries;
  if (entries->field_list && point->kind == OLB_TABLE)
    return align_fields(L, prox, entries, what, missing);
  if (entries->values && !entries->repeats) {
    check_count(L, prox, entries->count, what);
    check_shape(L, &entries->shape, &point->window.shape, what);
  }
  return spread(L, prox, entries, prox->core.size);
}

static void fit_groups(lua_State *L, fitted *prox, const olb_prox_value *source) {
  ol_prox *core = &prox->core;
  int64_t *group = olb_take(L, &prox->pool, prox->layout->size, sizeof *group);
  const double *labels = fit_entries(L, prox, &source->labels, "group labels", 0);
  for (int64_t i = 0; i < prox->layout->size; i++)
    group[i] = labels && i < core->size ? (int64_t)labels[i] - 1 : -1;
  for (int64_t i = 0; !labels && i < source->member_count; i++) {
    int64_t entry = source->members[2 * i];
    if (entry >= prox->layout->size)
      olb_error(L, "a group has entry %" PRId64 ", but the point has %" PRId64 " entries",
                entry + 1, prox->layout->size);
    group[entry] = source->members[2 * i + 1];
  }
  core->group = group;
  core->group_count = source->group_count;
  core->scratch = olb_take_doubles(L, &prox->pool, source->group_count);
  core->weights = spread(L, prox, &source->weights, source->group_count);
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

  ol_prox *core = &prox->core;
  int64_t size = prox->layout->size - skipped;
  *core = (ol_prox){
      .form = source->form, .size = size, .ridge = source->ridge, .radius = source->radius};
  core->low = fit_entries(L, prox, &source->low, "lower bounds", -INFINITY);
  core->high = fit_entries(L, prox, &source->high, "upper bounds", INFINITY);
  for (int64_t i = 0; (source->low.field_list || source->high.field_list) && i < size; i++)
    olb_check_bounds(L, i, core->low[i], core->high[i]);
  core->center = fit_entries(L, prox, &source->center, "entries in the center", 0);
  if (source->form == OL_PROX_GROUP_L2)
    fit_groups(L, prox, source);
  else
    core->weights = fit_entries(L, prox, &source->weights, "weights", 0);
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
