/* Between points and flat vectors, where either may be traced. */
#pragma once

#include "bind/expression.h"
#include "bind/point.h"

/* The point at `index` as one vector of `dtype`. `e` comes from olb_begin_traced. */
ol_id olb_flatten_node(olb_expression *e, const olb_layout *layout, int index, const char *what,
                       ol_dtype dtype);
/* Makes the ports of a function of `x` from its result on top of the stack. If that is a vector,
 * it pushes the result's layout and gives it. */
const olb_layout *olb_take_result(olb_expression *e, bool is_vector, ol_id x, ol_ports *ports);
/* Pushes the point whose flat form is the node `flat`. */
void olb_push_traced_point(olb_expression *e, const olb_layout *layout, ol_id flat);
/* Pushes a copy of a point in which lists have become tensors, as an objective gets it. If
 * `constant`, the copy has no derivative. */
void olb_push_point_again(lua_State *L, int index, bool constant);
