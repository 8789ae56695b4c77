/* Penalties and sets as Lua values. */
#pragma once

#include "bind/point.h"
#include "problem/prox.h"

typedef enum { OLB_PENALTY, OLB_SET } olb_prox_role;

/* Fits the penalty or set at `index` to points of the layout at `layout`, less `skipped` trailing
 * entries. Pushes a value that the result lives as long as. `what` names it in errors. */
const ol_prox *olb_push_prox(lua_State *L, int index, olb_prox_role role, const char *what,
                             int layout, int64_t skipped);

/* The same for the `prox` or `set` in the options at `options`, or else for the `set` of the
 * problem at `problem`, which may be 0. Pushes nil and gives NULL if there is none. */
const ol_prox *olb_push_prox_option(lua_State *L, int options, int problem, int layout,
                                    int64_t intercepts);
