/* What a Lua function can read through its upvalues, from its bytecode. A function that says
 * `math.sin` reaches one field of one field of its environment, not every global. */
#pragma once

#include "bind/context.h"

/* Pushes the usage of the Lua function at `index`. Entry i, for upvalue i, is nil if the function
 * never looks inside it, true if it may reach all of it, or a table from the only keys that it uses
 * to entries of the same kind. The field `compares` is true if it may apply `==` to a number, and
 * `constants` holds its own constants, from 0. */
void olb_push_usage(lua_State *L, int index);

/* The same, and shows `see` the function's instructions and constants, piece by piece. They stay
 * the same when it only moves in its file. */
typedef void olb_code_observer(const void *bytes, size_t count, void *data);
void olb_push_usage_seeing(lua_State *L, int index, olb_code_observer *see, void *data);
