/* The oracle of ol.stochastic, for the bindings that hand its draws to Lua. */
#pragma once

#include "bind/problem.h"
#include "problem/batch.h"

/* Pushes a batch's draws. */
void olb_push_draws(lua_State *L, ol_problem *self, const ol_batch *batch);
/* As ol_select_batch, for the draws at `index`. `count` gets their number. */
ol_problem *olb_select_draws(lua_State *L, ol_problem *problem, int index, int64_t *count);
/* Gives the table on top of the stack the stream's `problem` and the `_journal` of its draws. */
void olb_describe_stream(lua_State *L, const ol_problem *self);
