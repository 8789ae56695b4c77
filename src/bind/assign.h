#pragma once

#include "bind/tensor.h"

/* Writes the value at `index` to all of `to`, broadcasting it, as if it had been copied first.
 * Either side may be traced. */
void olb_assign(lua_State *L, const ol_tensor *to, int index);
