/* Stand-ins for a loss's point and first rows, whose one use is their product A:dot(x), which gives
 * scores that are known already. Any other use raises, so a loss that returns has shown itself to
 * be a function of those scores. */
#include "bind/box.h"
#include "bind/module.h"

enum { SCORES = 1 };

static const olb_class point_class = {.name = "stand-in for x"};
static const olb_class rows_class;

static int l_dot(lua_State *L) {
  olb_check_object(L, 1, &rows_class);
  olb_check_object(L, 2, &point_class);
  /* A copy for each product, since the loss may write to it. */
  lua_getiuservalue(L, 1, SCORES);
  lua_getfield(L, -1, "copy");
  lua_insert(L, -2);
  lua_call(L, 1, 1);
  return 1;
}

static int l_length(lua_State *L) {
  olb_check_object(L, 1, &rows_class);
  lua_getiuservalue(L, 1, SCORES);
  lua_len(L, -1);
  return 1;
}

static int l_index(lua_State *L) {
  lua_settop(L, 2);
  if (lua_rawget(L, lua_upvalueindex(1)) == LUA_TNIL)
    olb_error(L, "the rows are used other than in A:dot(x)");
  return 1;
}

static const olb_class rows_class = {
    .name = "stand-in for A",
    .user_values = SCORES,
    .metamethods = (const luaL_Reg[]){{"__len", l_length}, {"__index", l_index}, {0}},
    .methods = (const luaL_Reg[]){{"dot", l_dot}, {0}}};

/* Takes the scores, and gives x and A. */
static int l_stand_ins(lua_State *L) {
  olb_push_object(L, &point_class);
  olb_push_object(L, &rows_class);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, SCORES);
  return 2;
}

void olb_open_stand_ins(lua_State *L) {
  olb_add_functions(L, "internal", (const luaL_Reg[]){{"stand_ins", l_stand_ins}, {0}}, OLB_PURE);
  olb_mark_all_pure(L, rows_class.methods);
  olb_mark_all_pure(L, rows_class.metamethods);
}
