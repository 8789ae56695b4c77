/* A recorded Lua function as an oracle, for the problems that are built on one. */
#pragma once

#include "bind/trace/function.h"
#include "problem/terms.h"

_Static_assert((int)OL_MAX_FIELDS <= (int)OL_MAX_DATA, "each field is an input of the graph");

typedef struct {
  ol_problem base;
  olb_function *function;
  const ol_shown *shown; /* the data that its signature names; NULL if there is none */
} olb_recorded;

/* Pushes the oracle of `callee` for points with the layout at `layout`, at the start of `size`
 * zeroed bytes. Nothing is recorded yet. */
olb_recorded *olb_push_recorded(lua_State *L, int callee, int layout,
                                const olb_signature *signature, size_t size);

/* Makes sure of a recording at `x`, which has the layout's type, so that misuse is reported now;
 * and sets the oracle's `work` and `epsilon` from it. */
void olb_prepare_recorded(lua_State *L, olb_recorded *self, const void *x);
