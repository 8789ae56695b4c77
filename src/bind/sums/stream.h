/* The oracle of ol.stochastic, for the bindings that hand its draws to Lua. */
#pragma once

#include "bind/problem.h"
#include "problem/batch.h"

/* Pushes a batch's draws. */
void olb_push_draws(lua_State *L, ol_problem *self, const ol_batch *batch);
/* As ol_select_batch, for the draws at `index`. `count` gets their number. */
ol_problem *olb_select_draws(lua_State *L, ol_problem *problem, int index, int64_t *count);
/* Pushes the stream as the user made it. */
void olb_push_stream(lua_State *L, const ol_problem *self);
