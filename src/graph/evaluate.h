/* Computes a graph's nodes one at a time, as they are needed. This is eager arithmetic, and how a
 * recording learns which way a comparison goes. It rounds exactly as a plan does. */
#pragma once

#include "graph/graph.h"

/* Computes the nodes from `first` on that may fail, so that they fail now. */
ol_status ol_evaluate_fallible(ol_graph *g, ol_id first, ol_error *err);

ol_status ol_evaluate_scalar(ol_graph *g, ol_id id, ol_cell *value, ol_error *err);
/* Gives `out` a dense copy of the value. */
ol_status ol_evaluate_copy(ol_graph *g, ol_id id, ol_tensor *out, ol_error *err);
/* The same two for the result of a graph that is about to be reset. They may add nodes, hand over
 * the graph's own tensor, and fuse work on large tensors. */
ol_status ol_evaluate_scalar_result(ol_graph *g, ol_id id, ol_cell *value, ol_error *err);
ol_status ol_evaluate_result(ol_graph *g, ol_id id, ol_tensor *out, ol_error *err);

/* Follows NaN and infinity back from `id` to the operation that made them, or gives OL_NONE. */
ol_id ol_first_nonfinite(ol_graph *g, ol_id id);
