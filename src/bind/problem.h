/* From a Lua problem to its oracle. A problem is a function, or a table whose metatable has __call
 * (its whole value) and __oracle, a C function that maps (problem, x, layout) to an oracle. */
#pragma once

#include "bind/point.h"
#include "problem/problem.h"

/* Pushes the oracle of the problem at `problem`, for points like the one at `x`, whose layout is at
 * `layout`. The pointer lives as long as the pushed value, which keeps the problem and the layout
 * alive. Call olb_enter before each use from Lua. */
ol_problem *olb_push_oracle(lua_State *L, int problem, int x, int layout);

/* Raises unless the value can be called. */
void olb_check_problem(lua_State *L, int index);

/* The __oracle of a function, and of any other callable that has none: it is recorded. */
int olb_function_oracle(lua_State *L);

/* For __oracle: pushes a zeroed oracle of `size` bytes that starts with an ol_problem, with `kind`,
 * `size`, `dtype` and `epsilon` set. After olb_recall, its user values are these. */
enum { OLB_ORACLE_PROBLEM = 1, OLB_ORACLE_LAYOUT, OLB_ORACLE_EXTRA };
void *olb_new_oracle(lua_State *L, const ol_problem_kind *kind, size_t size, int problem,
                     int layout);

/* For __oracle: pushes the point at `x` as a flat tensor of its layout's type, and gives its data.
 */
const void *olb_push_flat_start(lua_State *L, int x, int layout);

/* Makes the table on top of the stack a problem. `name` is what it prints as. */
void olb_make_problem(lua_State *L, const char *name, lua_CFunction call, lua_CFunction oracle);
