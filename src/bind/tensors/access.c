/* Interim element access. */
#include "bind/module.h"
#include "bind/tensor.h"

static ol_tensor part(lua_State *L) {
  ol_tensor t = *olb_check_tensor(L, 1);
  int64_t i = olb_check_integer(L, 2, "an index");
  if (i < 1 || i > t.window.shape.dim[0])
    olb_error(L, "index out of range");
  ol_window_select(&t.window, 0, i - 1);
  return t;
}
static int l_index(lua_State *L) {
  if (lua_type(L, 2) == LUA_TSTRING) {
    lua_gettable(L, lua_upvalueindex(1));
    return 1;
  }
  ol_tensor t = part(L);
  *olb_push_tensor(L) = ol_tensor_view(&t, &t.window);
  olb_unwrap_scalar(L);
  return 1;
}
static int l_newindex(lua_State *L) {
  ol_tensor t = part(L);
  ol_error err;
  olb_check(L, ol_tensor_will_write(&t, &err), &err);
  olb_store_element(L, 3, t.storage, t.window.offset);
  return 0;
}
static int l_len(lua_State *L) {
  lua_pushinteger(L, olb_check_tensor(L, 1)->window.shape.dim[0]);
  return 1;
}
static int l_tensor(lua_State *L) {
  olb_push_list(L, 1, olb_opt_dtype(L, 2, OL_FLOAT64));
  return 1;
}
static int l_dtype(lua_State *L) {
  lua_pushstring(L, ol_dtype_names[ol_tensor_dtype(olb_check_tensor(L, 1))]);
  return 1;
}
static int l_shape(lua_State *L) {
  const ol_shape *shape = ol_tensor_shape(olb_check_tensor(L, 1));
  lua_newtable(L);
  for (int d = 0; d < shape->rank; d++) {
    lua_pushinteger(L, shape->dim[d]);
    lua_rawseti(L, -2, d + 1);
  }
  return 1;
}
static int l_totable(lua_State *L) {
  lua_Integer n = luaL_len(L, 1);
  lua_newtable(L);
  for (lua_Integer i = 1; i <= n; i++) {
    if (lua_geti(L, 1, i) == LUA_TUSERDATA) {
      lua_pushcfunction(L, l_totable);
      lua_insert(L, -2);
      lua_call(L, 1, 1);
    }
    lua_rawseti(L, -2, i);
  }
  return 1;
}
void olb_open_tensor_access(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"tensor", l_tensor}, {"dtype", l_dtype}, {"shape", l_shape}, {"totable", l_totable}, {0}};
  static const luaL_Reg meta[] = {
      {"__index", l_index}, {"__newindex", l_newindex}, {"__len", l_len}, {0}};
  olb_add_functions(L, NULL, functions, OLB_PURE);
  olb_push_metatable(L, &olb_tensor_class);
  lua_pushvalue(L, -2);
  luaL_setfuncs(L, meta, 1);
  lua_pop(L, 1);
}

#include "problem/problem.h"
__attribute__((weak)) void ol_problem_release(ol_problem *problem) { problem->kind->release(problem); }
