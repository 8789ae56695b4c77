/* The derivatives of the elementwise operations. */
#pragma once

#include "graph/graph.h"

/* The chain rule's product. A masked cotangent's zeros stay zeros whatever the slope is, so a
 * branch that was not taken leaks no NaN; any other NaN is real, and shows. */
ol_id ol_chain(ol_graph *g, ol_id cotangent, ol_id slope);

/* As ol_op's `pull`. */
ol_id ol_pull_map(ol_graph *g, ol_id id, int i, ol_id cotangent);
