/* Two things that Lua does without asking a userdata: `==` with a number, and looking it up in a
 * table. So a recording's instructions are watched as they run. */
#pragma once

#include "bind/trace/instruction.h"
#include "bind/tracer.h"

static inline bool olb_is_watched(olb_instruction i) {
  return i.op == OLB_GETTABLE || i.op == OLB_SETTABLE || olb_is_equality(i);
}

/* For a count hook before such an instruction: notes if plain numbers would make it go another way,
 * and guards against a point at which they would. */
void olb_inspect_operands(lua_State *L, lua_Debug *event, olb_tracer *tracer);

/* The same for the two values on top of the stack, which are compared without `__eq`. */
void olb_inspect_equality(lua_State *L, olb_tracer *tracer);
/* The same for the value on top of the stack, which is a key of a Lua table. */
void olb_inspect_key(lua_State *L, olb_tracer *tracer);
