/* SORT gives only the values. Where they came from, ARGSORT, is found if a derivative needs it. */
#include "graph/build.h"
#include "graph/op.h"
#include "kernels/sort.h"

ol_id ol_sort(ol_graph *g, ol_id x, int dim) {
  ol_shape shape = ol_shape_of(g, x);
  return ol_add_op(g, OL_SORT, ol_dtype_of(g, x), &shape, x, OL_NONE, dim);
}

static ol_status run(const ol_op_step *step, ol_frame *frame, ol_error *err) {
  ol_elements in = ol_elements_of(frame, &step->in[0]);
  void *out = ol_address(frame, step->out.place);
  return step->op == OL_SORT ? ol_sort_along(&in, (int)step->attribute, out, &frame->room, err)
                             : ol_rank_along(&in, (int)step->attribute, out, &frame->room, err);
}

static ol_id pull(ol_graph *g, ol_id id, int i, ol_id cotangent) {
  ol_node node = g->nodes[id];
  ol_shape shape = ol_shape_of(g, id);
  ol_id origins = ol_add_op(g, OL_ARGSORT, OL_INT64, &shape, node.in[i], OL_NONE, node.attribute);
  return ol_reshape(g, ol_put(g, cotangent, origins, 0, OL_VECTOR_SHAPE(ol_size_of(g, id))),
                    &shape);
}

const ol_op ol_op_sort = {"sort", .run = run, .pull = pull};
const ol_op ol_op_argsort = {"sort", .run = run};
