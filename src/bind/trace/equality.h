/* Sees `==` being applied to a traced number. A function with effects cannot be called a second
 * time to check it (cross_check.c), so its instructions are watched as they run. */
#pragma once

#include "bind/trace/tracer.h"

/* For a count hook: notes the line in the tracer if the next instruction is an `==` that plain
 * numbers would answer differently. */
void olb_inspect_equality(lua_State *L, lua_Debug *event);
