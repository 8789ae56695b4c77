/* The Lua functions that rows of graph/ops.def declare for themselves. */
#include "bind/tensors/methods.h"
#include "graph/op.h"

/* Its upvalue is the operation. */
static int l_operation(lua_State *L) {
  int op = (int)lua_tointeger(L, lua_upvalueindex(1));
  const ol_op *row = ol_op_row(op);
  olb_expression e = olb_begin(L, 1, row->function.operands);
  ol_id in[3] = {0};
  for (int i = 0; i < row->function.operands; i++)
    in[i] = olb_operand(&e, i + 1);
  return olb_finish(&e, row->function.build(e.g, op, in));
}

void olb_open_operations(lua_State *L) {
  olb_mark_pure(L, l_operation);
  for (int op = 0; op < OL_OP_COUNT; op++) {
    const ol_op *row = ol_op_row(op);
    if (!row->function.build)
      continue;
    if (row->function.section)
      luaL_getsubtable(L, -1, row->function.section);
    lua_pushinteger(L, op);
    lua_pushcclosure(L, l_operation, 1);
    if (row->function.section) {
      lua_setfield(L, -2, row->name);
      lua_pop(L, 1);
    } else {
      olb_add_method(L, row->name);
    }
  }
}
