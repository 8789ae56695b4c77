/* How every tensor operation is bound: begin, build nodes from the operands, finish. If an operand
 * is traced the nodes join the recording, and otherwise they are computed at once. Between begin
 * and finish, create no Lua values: a finalizer could run an operation of its own. */
#pragma once

#include "bind/tracer.h"
#include "graph/build.h"

typedef struct {
  lua_State *L;
  ol_graph *g;
  ol_recording *recording; /* NULL for plain operands */
  ol_id first;             /* the first node that is this expression's own */
  bool integers;           /* an operand is an int64 tensor, so Lua integers stay integers */
} olb_expression;

/* The operands are in `count` stack slots from `first`. Lists become tensors in their slots. */
olb_expression olb_begin(lua_State *L, int first, int count);
/* An expression in the recording in progress, whatever its operands are. It may make Lua values. */
olb_expression olb_begin_traced(lua_State *L);

ol_id olb_operand(olb_expression *e, int index);

/* Pushes the value of a node, and gives 1. */
int olb_finish(olb_expression *e, ol_id id);
/* Pushes nothing, for an expression that only writes. */
void olb_finish_quietly(olb_expression *e);
/* The plain value of a scalar node, under a guard if it is traced. */
double olb_finish_guarded(olb_expression *e, ol_id id);

/* A dimension of a tensor of `rank`, counted from 1, or from the back if negative; gives it from 0.
 */
int olb_check_dim(lua_State *L, int index, int rank);

/* The same, with the first dimension as the default. */
static inline int olb_opt_dim(lua_State *L, int index, int rank) {
  return lua_isnoneornil(L, index) ? 0 : olb_check_dim(L, index, rank);
}
