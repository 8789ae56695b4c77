/* Makes the functions of `math` accept traced numbers. Plain arguments go straight to Lua's own. */
#include "bind/expression.h"
#include "bind/module.h"
#include "bind/trace/treatments.h"

#include <math.h>

/* It gets the traced expression of all the arguments, and the row's operation. */
typedef int traced_form(olb_expression *e, int op);

static ol_id argument(olb_expression *e, int index) {
  if (!olb_is_scalar(e->L, index))
    olb_type_error(e->L, index, "a number");
  return olb_operand(e, index);
}

static int elementwise(olb_expression *e, int op) {
  ol_id a = argument(e, 1);
  return olb_finish(e, ol_binary(e->g, op, a, ol_map_arity(op) > 1 ? argument(e, 2) : OL_NONE));
}

static int arc_tangent(olb_expression *e, int op) {
  return elementwise(e, lua_isnoneornil(e->L, 2) ? op : OL_ATAN2);
}

static int logarithm(olb_expression *e, int op) {
  double base = lua_tonumber(e->L, 2);
  if (lua_isnoneornil(e->L, 2) || base == 2 || base == 10)
    return elementwise(e, base == 2 ? OL_LOG2 : base == 10 ? OL_LOG10 : op);
  ol_id top = ol_unary(e->g, op, argument(e, 1));
  return olb_finish(e, ol_over(e->g, top, ol_unary(e->g, op, argument(e, 2))));
}

/* As in Lua, a later NaN never wins. A tie is shared, or max(0, z) + log(1 + exp(-abs(z))), which
 * is smooth, would have no slope at 0. */
static int extreme(olb_expression *e, int op) {
  ol_id best = argument(e, 1);
  for (int index = 2; index <= lua_gettop(e->L); index++) {
    ol_id next = argument(e, index), winner = ol_binary(e->g, op, best, next);
    bool is_known = lua_type(e->L, index) == LUA_TNUMBER && !isnan(lua_tonumber(e->L, index));
    best = is_known ? winner
                    : ol_map(e->g, OL_WHERE, ol_binary(e->g, OL_EQ, next, next), winner, best);
  }
  return olb_finish(e, best);
}

static int convert_angle(olb_expression *e, int to_degrees) {
  ol_id factor = ol_literal(e->g, to_degrees ? 180 / M_PI : M_PI / 180);
  return olb_finish(e, ol_times(e->g, argument(e, 1), factor));
}

/* op(|x|, b) with the sign of x; at 0 it has the slope from the right. */
static ol_id odd(ol_graph *g, ol_id x, ol_map_op op, ol_id b) {
  ol_id negative = ol_binary(g, OL_LT, x, ol_literal(g, 0));
  return ol_map(g, OL_WHERE, negative, ol_negate(g, ol_binary(g, op, ol_negate(g, x), b)),
                ol_binary(g, op, x, b));
}

static int truncated_remainder(olb_expression *e, int op) {
  ol_id a = argument(e, 1);
  return olb_finish(e, odd(e->g, a, op, ol_unary(e->g, OL_ABS, argument(e, 2))));
}

static int push_whole(lua_State *L, double value) {
  lua_Integer whole;
  if (lua_numbertointeger(value, &whole))
    lua_pushinteger(L, whole);
  else
    lua_pushnumber(L, value);
  return 1;
}

/* These give plain integers, so that they can index a table. */
static int rounded(olb_expression *e, int upward) {
  ol_id x = upward ? ol_negate(e->g, argument(e, 1)) : argument(e, 1);
  double value = olb_finish_guarded(e, ol_unary(e->g, OL_FLOOR, x));
  return push_whole(e->L, upward ? -value : value);
}

static int split(olb_expression *e, int op) {
  ol_id x = argument(e, 1), whole = odd(e->g, x, op, OL_NONE);
  double value = olb_finish_guarded(e, whole);
  push_whole(e->L, value);
  return 1 + olb_finish(e, isinf(value) ? ol_literal(e->g, 0) : ol_minus(e->g, x, whole));
}

static int to_integer(olb_expression *e, int op) {
  ol_id x = argument(e, 1), whole = ol_unary(e->g, op, x);
  if (olb_finish_guarded(e, ol_binary(e->g, OL_EQ, x, whole)) == 0 ||
      (push_whole(e->L, olb_finish_guarded(e, whole)) && !lua_isinteger(e->L, -1)))
    luaL_pushfail(e->L);
  return 1;
}

static int number_type(olb_expression *e, int op) {
  (void)op;
  lua_pushliteral(e->L, "float");
  return 1;
}

static const struct {
  const char *name;
  traced_form *form;
  int op;
} rows[] = {
    {"abs", elementwise, OL_ABS},
    {"sqrt", elementwise, OL_SQRT},
    {"exp", elementwise, OL_EXP},
    {"log", logarithm, OL_LOG},
    {"sin", elementwise, OL_SIN},
    {"cos", elementwise, OL_COS},
    {"tan", elementwise, OL_TAN},
    {"asin", elementwise, OL_ASIN},
    {"acos", elementwise, OL_ACOS},
    {"atan", arc_tangent, OL_ATAN},
    {"max", extreme, OL_MAXIMUM},
    {"min", extreme, OL_MINIMUM},
    {"deg", convert_angle, true},
    {"rad", convert_angle, false},
    {"floor", rounded, false},
    {"ceil", rounded, true},
    {"modf", split, OL_FLOOR},
    {"fmod", truncated_remainder, OL_MOD},
    {"type", number_type, 0},
    {"tointeger", to_integer, OL_FLOOR},
    /* Only a Lua built for compatibility with 5.3 has these. */
    {"sinh", elementwise, OL_SINH},
    {"cosh", elementwise, OL_COSH},
    {"tanh", elementwise, OL_TANH},
    {"log10", elementwise, OL_LOG10},
    {"pow", elementwise, OL_POW},
    {"atan2", arc_tangent, OL_ATAN},
};

/* Its upvalues are Lua's own function, and its row. */
static int l_math(lua_State *L) {
  for (int index = lua_gettop(L); index > 0; index--) {
    const olb_traced_number *number =
        lua_type(L, index) == LUA_TUSERDATA ? olb_test_traced_number(L, index) : NULL;
    if (number) {
      olb_expression e = olb_begin(L, index, 1);
      lua_Integer row = lua_tointeger(L, lua_upvalueindex(2));
      return rows[row].form(&e, rows[row].op);
    }
  }
  return lua_tocfunction(L, lua_upvalueindex(1))(L);
}

void olb_open_math(lua_State *L) {
  olb_mark_pure(L, l_math);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  luaL_getsubtable(L, -1, "math");
  for (int i = 0; i < OL_COUNT(rows); i++) {
    lua_getfield(L, -1, rows[i].name);
    lua_CFunction own = lua_tocfunction(L, -1);
    lua_pop(L, 1);
    if (!own || own == l_math)
      continue;
    olb_mark_untraceable(L, own, rows[i].name);
    lua_pushcfunction(L, own);
    lua_pushinteger(L, i);
    lua_pushcclosure(L, l_math, 2);
    lua_setfield(L, -2, rows[i].name);
  }
  lua_pop(L, 2);
}
