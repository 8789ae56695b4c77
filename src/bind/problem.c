#include "bind/problem.h"

#include <float.h>

/* An oracle's userdata holds a pointer, since each kind has its own size. */
static void release_oracle(void *slot) {
  ol_problem *problem = *(ol_problem **)slot;
  if (problem)
    ol_problem_release(problem);
  ol_free(problem);
}

static const olb_class oracle_class = {.name = "oracle",
                                       .size = sizeof(ol_problem *),
                                       .user_values = OLB_ORACLE_EXTRA,
                                       .release = release_oracle};

void *olb_new_oracle(lua_State *L, const ol_problem_kind *kind, size_t size, int problem,
                     int layout) {
  problem = lua_absindex(L, problem);
  layout = lua_absindex(L, layout);
  const olb_layout *structure = lua_touserdata(L, layout);
  ol_problem **slot = olb_push_object(L, &oracle_class);
  ol_error err;
  ol_problem *oracle = ol_alloc_zero(1, size, &err);
  if (!oracle)
    olb_raise(L, &err);
  *oracle = (ol_problem){.kind = kind,
                         .size = structure->size,
                         .dtype = structure->dtype,
                         .epsilon = structure->dtype == OL_FLOAT32 ? FLT_EPSILON : DBL_EPSILON};
  *slot = oracle;
  lua_pushvalue(L, problem);
  lua_setiuservalue(L, -2, OLB_ORACLE_PROBLEM);
  lua_pushvalue(L, layout);
  lua_setiuservalue(L, -2, OLB_ORACLE_LAYOUT);
  olb_remember_as(L, -1, oracle);
  return oracle;
}

const void *olb_push_flat_start(lua_State *L, int x, int layout) {
  const olb_layout *structure = lua_touserdata(L, layout);
  return ol_tensor_data(olb_push_flat(L, structure, x, "x", structure->dtype));
}

void olb_check_problem(lua_State *L, int index) {
  if (lua_isfunction(L, index))
    return;
  if (luaL_getmetafield(L, index, "__call") == LUA_TNIL)
    olb_type_error(L, index, "a function or a problem");
  lua_pop(L, 1);
}

ol_problem *olb_push_oracle(lua_State *L, int problem, int x, int layout) {
  problem = lua_absindex(L, problem);
  x = lua_absindex(L, x);
  layout = lua_absindex(L, layout);
  olb_enter(L);
  olb_check_problem(L, problem);
  if (luaL_getmetafield(L, problem, "__oracle") == LUA_TNIL)
    lua_pushcfunction(L, olb_function_oracle);
  lua_pushvalue(L, problem);
  lua_pushvalue(L, x);
  lua_pushvalue(L, layout);
  lua_call(L, 3, 1);
  return *(ol_problem **)olb_check_object(L, -1, &oracle_class);
}

static int l_problem_tostring(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(1));
  return 1;
}

void olb_make_problem(lua_State *L, const char *name, lua_CFunction call, lua_CFunction oracle) {
  lua_createtable(L, 0, 3);
  lua_pushcfunction(L, call);
  lua_setfield(L, -2, "__call");
  lua_pushcfunction(L, oracle);
  lua_setfield(L, -2, "__oracle");
  lua_pushstring(L, name);
  lua_pushcclosure(L, l_problem_tostring, 1);
  lua_setfield(L, -2, "__tostring");
  lua_setmetatable(L, -2);
}
