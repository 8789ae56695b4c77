/* Keeps each Lua function's replayers, and knows whether their recordings are current. */
#include "bind/trace/function.h"

#include <math.h>

static const char functions_key;

/* For one callable: a few shapes of point, as a value and as residuals, with and without extras. */
enum { KEPT_SIGNATURES = 6 };

ol_status olb_call_unseen(olb_context *context, lua_CFunction body, void *data, ol_error *err) {
  uint64_t epoch = context->epoch;
  ol_status status = olb_call(context, body, data, err);
  context->epoch = epoch;
  return status;
}

typedef struct {
  olb_function *self;
  bool holds;
} comparison;

static int compare_snapshot(lua_State *L) {
  comparison *c = lua_touserdata(L, 1);
  olb_recall(L, c->self);
  c->holds =
      lua_getiuservalue(L, -1, OLB_SNAPSHOT) != LUA_TNIL && olb_snapshot_holds(L, -1, NULL, 0);
  return 0;
}

static bool state_holds(ol_replayer *base) {
  comparison c = {(olb_function *)base, false};
  ol_error ignored;
  return c.self->checked_at == c.self->context->epoch ||
         (olb_call_unseen(c.self->context, compare_snapshot, &c, &ignored) == OL_OK && c.holds);
}

void olb_push_state(lua_State *L, int self) {
  int first = lua_gettop(L) + 1;
  lua_getiuservalue(L, self, OLB_CALLEE);
  olb_push_extras(L, self);
  olb_push_snapshot(L, first, lua_gettop(L) + 1 - first);
  lua_insert(L, first);
  lua_settop(L, first);
}

static int keep_state(lua_State *L) {
  olb_recall(L, lua_touserdata(L, 1));
  olb_push_state(L, 2);
  lua_setiuservalue(L, 2, OLB_SNAPSHOT);
  return 0;
}

/* Without a snapshot, the function is only called once more. */
static void note_state(ol_replayer *base) {
  olb_function *self = (olb_function *)base;
  ol_error ignored;
  olb_call_unseen(self->context, keep_state, self, &ignored);
  self->checked_at = self->context->epoch;
}

static bool is_current(ol_replayer *base) {
  olb_function *self = (olb_function *)base;
  if (self->snapshot && self->checked_at != self->context->epoch) {
    enum { DEAR_COMPARISONS = 8 };
    if ((self->thrift.calls && ++self->thrift.comparisons > DEAR_COMPARISONS) ||
        (self->snapshot->print_count > 0 && !state_holds(base)))
      self->snapshot = NULL;
    self->checked_at = self->context->epoch;
  }
  return self->snapshot != NULL;
}

static const ol_replayer_kind replayer_kind = {olb_record, is_current, note_state, state_holds};

static void release_function(void *self) { ol_replayer_free(self); }

static const olb_class function_class = {.name = "recorded function",
                                         .size = sizeof(olb_function),
                                         .user_values = OLB_OUTPUT_LAYOUT,
                                         .release = release_function};

olb_function *olb_test_function(lua_State *L, int index) {
  return olb_test_object(L, index, &function_class);
}

bool olb_same_signature(const olb_signature *a, const olb_signature *b) {
  if (a->is_vector != b->is_vector || a->has_extras != b->has_extras ||
      a->data_count != b->data_count)
    return false;
  for (int i = 0; i < a->data_count; i++)
    if (a->data[i].dtype != b->data[i].dtype || a->data[i].sparse != b->data[i].sparse ||
        !ol_shape_equal(&a->data[i].shape, &b->data[i].shape))
      return false;
  return true;
}

/* Whether the value on top of the stack is a replayer that fits. */
static bool fits(lua_State *L, int layout, const olb_signature *signature) {
  const olb_function *candidate = olb_test_function(L, -1);
  if (!candidate || candidate->being_checked ||
      !olb_same_signature(&candidate->signature, signature))
    return false;
  lua_getiuservalue(L, -1, OLB_POINT_LAYOUT);
  bool same = olb_same_layout(L, -1, layout);
  lua_pop(L, 1);
  return same;
}

static void push_new_function(lua_State *L, int callee, int layout,
                              const olb_signature *signature) {
  olb_function *self = olb_push_object(L, &function_class);
  self->context = olb_context_of(L);
  self->layout = lua_touserdata(L, layout);
  self->signature = *signature;
  self->base = (ol_replayer){.kind = &replayer_kind,
                             .cache = &self->context->engine->programs,
                             .dtype = self->layout->dtype,
                             .size = self->layout->size,
                             .data_count = signature->data_count};
  lua_pushvalue(L, callee);
  lua_setiuservalue(L, -2, OLB_CALLEE);
  lua_pushvalue(L, layout);
  lua_setiuservalue(L, -2, OLB_POINT_LAYOUT);
  olb_remember(L, -1);
}

olb_function *olb_push_function(lua_State *L, int callee, int layout,
                                const olb_signature *signature) {
  callee = lua_absindex(L, callee);
  layout = lua_absindex(L, layout);
  olb_push_registry_table(L, &functions_key, "k");
  lua_pushvalue(L, callee);
  if (lua_rawget(L, -2) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, callee);
    lua_pushvalue(L, -2);
    lua_rawset(L, -4);
  }
  int list = lua_gettop(L), position = 1;
  for (; position <= KEPT_SIGNATURES; position++, lua_pop(L, 1))
    if (lua_rawgeti(L, list, position) != LUA_TNIL && fits(L, layout, signature))
      break;
  if (position > KEPT_SIGNATURES)
    push_new_function(L, callee, layout, signature);
  for (position = (int)ol_min(position, KEPT_SIGNATURES); position > 1; position--) {
    lua_rawgeti(L, list, position - 1);
    lua_rawseti(L, list, position);
  }
  lua_pushvalue(L, -1);
  lua_rawseti(L, list, 1);
  lua_replace(L, list - 1);
  lua_settop(L, list - 1);
  olb_function *self = lua_touserdata(L, -1);
  ol_replayer_data_changed(&self->base);
  return self;
}

/* As lua_rawequal, but 1 is not 1.0, nor 0.0 -0.0. */
static bool identical(lua_State *L, int a, int b) {
  return lua_rawequal(L, a, b) && lua_isinteger(L, a) == lua_isinteger(L, b) &&
         !signbit(lua_tonumber(L, a)) == !signbit(lua_tonumber(L, b));
}

void olb_set_extras(lua_State *L, int self, int first, int count) {
  self = lua_absindex(L, self);
  olb_function *function = lua_touserdata(L, self);
  bool same = count == function->extra_count;
  lua_getiuservalue(L, self, OLB_EXTRAS);
  for (int i = 0; same && i < count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, i + 1);
    same = identical(L, first + i, -1);
  }
  lua_pop(L, 1);
  if (same)
    return;
  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    lua_pushvalue(L, first + i);
    lua_rawseti(L, -2, i + 1);
  }
  lua_setiuservalue(L, self, OLB_EXTRAS);
  function->extra_count = count;
  function->snapshot = NULL;
}

void olb_push_extras(lua_State *L, int self) {
  int count = ((const olb_function *)lua_touserdata(L, self))->extra_count;
  luaL_checkstack(L, count + LUA_MINSTACK, NULL);
  lua_getiuservalue(L, self, OLB_EXTRAS);
  int list = lua_gettop(L);
  for (int i = 1; i <= count; i++)
    lua_rawgeti(L, list, i);
  lua_remove(L, list);
}
