/* Differentiation, from graph to graph. */
#pragma once

#include "graph/graph.h"

/* The gradient in `x` of the sum of `cotangent` times `y`. `x` is an INPUT or a MARK. */
ol_id ol_pullback(ol_graph *g, ol_id y, ol_id cotangent, ol_id x);
/* The derivative of `y` as `x` moves along `tangent`. */
ol_id ol_pushforward(ol_graph *g, ol_id y, ol_id tangent, ol_id x);
ol_id ol_gradient_node(ol_graph *g, ol_id y, ol_id x);
