/* Random streams as Lua values. */
#pragma once

#include "bind/box.h"
#include "kernels/rng.h"

/* Pushes a stream that starts as `state`. The pointer lives as long as the pushed value. */
ol_rng *olb_push_rng(lua_State *L, ol_rng state);
/* NULL if the value is something else. */
ol_rng *olb_test_rng(lua_State *L, int index);
ol_rng *olb_check_rng(lua_State *L, int index);
