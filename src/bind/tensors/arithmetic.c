/* Elementwise functions and operators, for tensors and traced numbers alike. */
#include "bind/tensors/methods.h"
#include "graph/sweep.h"

#include <ctype.h>

/* Calls the kernel at once, if the operands are numbers and small plain dense tensors of one shape
 * and real type. A graph would make the same call, and take as long again to get there. */
static bool apply_directly(lua_State *L, ol_map_op op) {
  int arity = ol_map_arity(op);
  const ol_tensor *tensors[3], *model = NULL;
  for (int i = 0; i < arity; i++) {
    const ol_tensor *t = tensors[i] = olb_test_tensor(L, i + 1);
    if (t ? t->storage->traced || !ol_window_is_dense(&t->window)
          : lua_type(L, i + 1) != LUA_TNUMBER)
      return false;
    if (t && model &&
        (ol_tensor_dtype(t) != ol_tensor_dtype(model) ||
         !ol_shape_equal(ol_tensor_shape(t), ol_tensor_shape(model))))
      return false;
    model = model ? model : t;
  }
  if (!model || (op == OL_WHERE && !tensors[0])) /* float32 could round the condition to 0 */
    return false;
  ol_dtype dtype = ol_tensor_dtype(model);
  int64_t size = ol_tensor_size(model);
  if (dtype == OL_INT64 || size > OL_TILE || ol_tensor_shape(model)->rank == 0)
    return false;
  void *out = ol_tensor_data(olb_new_tensor(L, dtype, ol_tensor_shape(model)));
  ol_cell numbers[3];
  const void *in[3] = {0};
  unsigned uniform = 0;
  for (int i = 0; i < arity; i++) {
    in[i] = tensors[i] ? ol_tensor_data(tensors[i]) : &numbers[i];
    uniform |= (unsigned)!tensors[i] << i;
    if (!tensors[i] && dtype == OL_FLOAT32)
      numbers[i].single = (float)lua_tonumber(L, i + 1);
    else if (!tensors[i])
      numbers[i].real = lua_tonumber(L, i + 1);
  }
  ol_map_kernels(dtype)->map[op](size, out, in[0], in[1], in[2], uniform);
  return true;
}

static int apply_in_graph(lua_State *L, ol_map_op op) {
  int arity = ol_map_arity(op);
  olb_expression e = olb_begin(L, 1, arity);
  ol_id in[3] = {0};
  for (int i = 0; i < arity; i++)
    in[i] = olb_operand(&e, i + 1);
  return olb_finish(&e, ol_map(e.g, op, in[0], in[1], in[2]));
}

static int apply(lua_State *L, ol_map_op op) {
  return apply_directly(L, op) ? 1 : apply_in_graph(L, op);
}

/* Its upvalue is the operation. */
static int l_map(lua_State *L) {
  ol_map_op op = (ol_map_op)lua_tointeger(L, lua_upvalueindex(1));
  if (op == OL_WHERE && lua_isboolean(L, 1)) { /* from comparing two scalars */
    lua_pushinteger(L, lua_toboolean(L, 1));
    lua_replace(L, 1);
  }
  return apply(L, op);
}

static int apply_swapped(lua_State *L, ol_map_op op) {
  olb_begin(L, 1, 2); /* so that errors count the arguments as written */
  lua_settop(L, 2);
  lua_insert(L, 1);
  return apply(L, op);
}

static int l_gt(lua_State *L) { return apply_swapped(L, OL_LT); }
static int l_ge(lua_State *L) { return apply_swapped(L, OL_LE); }

/* Either bound may be nil. Within the bounds, and on them, the slope is 1. */
static int l_clamp(lua_State *L) {
  lua_settop(L, 3);
  bool bounded[] = {!lua_isnil(L, 2), !lua_isnil(L, 3)};
  if (bounded[0] && bounded[1])
    return apply(L, OL_CLAMP);
  for (int side = 0; side < 2; side++)
    if (!bounded[side])
      lua_copy(L, 1, 2 + side);
  olb_expression e = olb_begin(L, 1, 3);
  ol_id x = olb_operand(&e, 1);
  for (int side = 0; side < 2; side++) {
    ol_id bound = bounded[side] ? olb_operand(&e, 2 + side) : OL_NONE;
    if (bound)
      x = ol_map(e.g, OL_WHERE, ol_binary(e.g, OL_LT, side ? bound : x, side ? x : bound), bound,
                 x);
  }
  return olb_finish(&e, x);
}

static void check_operands(lua_State *L, const char *symbol) {
  for (int index = 1; index <= 2; index++)
    if (lua_type(L, index) == LUA_TSTRING && olb_test_traced_number(L, 3 - index) &&
        lua_stringtonumber(L, lua_tostring(L, index))) /* as beside a plain number */
      lua_replace(L, index);
    else if (!lua_isuserdata(L, index) && lua_type(L, index) != LUA_TNUMBER &&
             !lua_istable(L, index))
      olb_error(L, "attempt to perform arithmetic (%s) on a %s value", symbol,
                olb_type_name(L, index));
}

static int operate(lua_State *L, ol_map_op op) {
  if (apply_directly(L, op))
    return 1;
  check_operands(L, ol_op_name((int)op));
  return apply_in_graph(L, op);
}

static int l_add(lua_State *L) { return operate(L, OL_ADD); }
static int l_sub(lua_State *L) { return operate(L, OL_SUB); }
static int l_mul(lua_State *L) { return operate(L, OL_MUL); }
static int l_div(lua_State *L) { return operate(L, OL_DIV); }
static int l_mod(lua_State *L) { return operate(L, OL_MOD); }
static int l_unm(lua_State *L) { return apply(L, OL_NEG); }

static int l_pow(lua_State *L) {
  if (lua_type(L, 2) != LUA_TNUMBER)
    return operate(L, OL_POW);
  olb_expression e = olb_begin(L, 1, 1);
  return olb_finish(&e, ol_power(e.g, olb_operand(&e, 1), lua_tonumber(L, 2)));
}

static int l_idiv(lua_State *L) {
  check_operands(L, "//");
  olb_expression e = olb_begin(L, 1, 2);
  ol_id top = olb_operand(&e, 1);
  ol_id quotient = ol_unary(e.g, OL_FLOOR, ol_over(e.g, top, olb_operand(&e, 2)));
  if (!ol_is_scalar(e.g, quotient))
    return olb_finish(&e, quotient);
  lua_pushnumber(L, olb_finish_guarded(&e, quotient)); /* plain, so that it can index a table */
  return 1;
}

void olb_open_arithmetic(lua_State *L) {
  for (int op = 0; op <= OL_WHERE; op++) {
    if (op == OL_COPY || !isalpha((unsigned char)ol_op_name(op)[0]))
      continue;
    lua_pushinteger(L, op);
    lua_pushcclosure(L, l_map, 1);
    olb_add_method(L, ol_op_name(op));
  }
  static const luaL_Reg methods[] = {{"gt", l_gt}, {"ge", l_ge}, {"clamp", l_clamp}, {0}};
  static const luaL_Reg operators[] = {{"__add", l_add}, {"__sub", l_sub},   {"__mul", l_mul},
                                       {"__div", l_div}, {"__mod", l_mod},   {"__pow", l_pow},
                                       {"__unm", l_unm}, {"__idiv", l_idiv}, {0}};
  olb_add_methods(L, methods);
  olb_add_metamethods(L, &olb_tensor_class, operators);
  olb_add_metamethods(L, &olb_traced_number_class, operators);
}
