/* Reductions and running sums along one dimension. A SUM to a scalar takes any shape and strides,
 * and is part of a sweep. */
#include "graph/build.h"
#include "graph/derive.h"
#include "graph/slopes.h"
#include "graph/sweep.h"
#include "kernels/reduce.h"

ol_id ol_reduce(ol_graph *g, int op, ol_id x, int dim) {
  if ((op == OL_SUM || op == OL_PROD) && ol_is_scalar(g, x))
    return x;
  if (dim == OL_ALL_DIMS && (op == OL_SUM || op == OL_MAX || op == OL_MIN))
    x = ol_in_memory_order(g, x);
  if (dim == OL_ALL_DIMS && op != OL_SUM)
    return ol_reduce(g, op, ol_flat(g, x), 0);
  if (ol_failed(g))
    return OL_NONE;
  ol_shape shape = ol_shape_of(g, x);
  if (op != OL_SUM && op != OL_PROD && shape.dim[dim] == 0)
    return ol_refuse(g, "there are no elements to compare: the shape is %s",
                     ol_shape_text(&shape).text);
  if (dim == OL_ALL_DIMS)
    shape.rank = 0;
  else
    ol_shape_replace(&shape, dim, OL_SCALAR_SHAPE);
  ol_dtype dtype = op == OL_ARGMAX || op == OL_ARGMIN ? OL_INT64 : ol_dtype_of(g, x);
  if (op != OL_SUM || ol_shape_size(&shape) != 1)
    return ol_add_op(g, op, dtype, &shape, ol_as_lines(g, x, dim), OL_NONE, dim);
  ol_id sum = ol_size_of(g, x) == 1
                  ? x
                  : ol_add_op(g, OL_SUM, dtype, OL_SCALAR_SHAPE, x, OL_NONE, OL_ALL_DIMS);
  return ol_reshape(g, sum, &shape);
}

ol_id ol_keep_dims(ol_graph *g, ol_id reduced, ol_id x, int dim) {
  ol_shape shape = ol_shape_of(g, x);
  for (int d = 0; d < shape.rank; d++)
    if (d == dim || dim == OL_ALL_DIMS)
      shape.dim[d] = 1;
  return ol_reshape(g, reduced, &shape);
}

ol_id ol_cumsum(ol_graph *g, ol_id x, int dim) {
  ol_shape shape = ol_shape_of(g, x);
  return ol_add_op(g, OL_CUMSUM, ol_dtype_of(g, x), &shape, ol_as_lines(g, x, dim), OL_NONE, dim);
}

static ol_status run_along(const ol_op_step *step, ol_frame *frame, ol_error *err) {
  if (step->attribute == OL_ALL_DIMS)
    return ol_sweep_alone(step, frame, err);
  const ol_operand *in = &step->in[0];
  ol_lines lines;
  ol_window_lines(&in->pattern.window, (int)step->attribute, (int)step->attribute + 1, &lines);
  if (step->out.pattern.size > 0)
    ol_fold_lines((ol_fold)(step->op - OL_SUM), in->dtype, &lines, ol_address(frame, in->place),
                  ol_address(frame, step->out.place));
  return OL_OK;
}

/* Repeats a reduction's result along the dimension that it dropped. */
static ol_id spread(ol_graph *g, ol_id reduction, ol_id reduced) {
  ol_node node = g->nodes[reduction];
  ol_shape shape = ol_shape_of(g, node.in[0]);
  if (node.attribute != OL_ALL_DIMS)
    reduced = ol_insert_dim(g, reduced, (int)node.attribute);
  return ol_broadcast(g, reduced, &shape);
}

static ol_id pull_sum(ol_graph *g, ol_id id, int i, ol_id cotangent) {
  (void)i;
  return spread(g, id, cotangent);
}

/* Ties share equally. */
static ol_id pull_extreme(ol_graph *g, ol_id id, int i, ol_id cotangent) {
  ol_node node = g->nodes[id];
  ol_id winners = ol_binary(g, OL_EQ, node.in[i], spread(g, id, id));
  ol_id share = ol_over(g, cotangent, ol_reduce(g, OL_SUM, winners, (int)node.attribute));
  return ol_only_where(g, winners, spread(g, id, share));
}

static ol_id pull_prod(ol_graph *g, ol_id id, int i, ol_id cotangent) {
  ol_node node = g->nodes[id];
  ol_shape shape = ol_shape_of(g, node.in[i]);
  ol_id others = ol_add_op(g, OL_OTHERS, node.dtype, &shape, node.in[i], OL_NONE, node.attribute);
  return ol_chain(g, spread(g, id, cotangent), others);
}

static ol_id tree_of_products(ol_graph *g, ol_id x, int dim) {
  int64_t length = ol_shape_of(g, x).dim[dim];
  if (length == 1 || ol_failed(g))
    return ol_select(g, x, dim, 0);
  ol_window evens = ol_window_of(g, x);
  evens.shape.dim[dim] = length / 2;
  evens.stride[dim] *= 2;
  ol_window odds = evens;
  odds.offset += evens.stride[dim] / 2;
  ol_id pairs = ol_times(g, ol_with_window(g, x, &evens), ol_with_window(g, x, &odds));
  ol_id product = tree_of_products(g, pairs, dim);
  return length % 2 ? ol_times(g, product, ol_select(g, x, dim, length - 1)) : product;
}

/* A tree of products has exact derivatives of every order, at zeros too. */
static ol_id pull_others(ol_graph *g, ol_id id, int i, ol_id cotangent) {
  ol_node node = g->nodes[id];
  if (ol_size_of(g, id) == 0)
    return OL_NONE;
  ol_id factors = ol_mark(g, node.in[i]);
  ol_id others = ol_gradient_node(g, tree_of_products(g, factors, (int)node.attribute), factors);
  return ol_pullback(g, others, cotangent, factors);
}

static ol_id pull_cumsum(ol_graph *g, ol_id id, int i, ol_id cotangent) {
  (void)i;
  int dim = (int)g->nodes[id].attribute;
  return ol_reverse(g, ol_cumsum(g, ol_reverse(g, cotangent, dim), dim), dim);
}

const ol_op ol_op_sum = {"sum", .run = run_along, .pull = pull_sum};
const ol_op ol_op_max = {"max", .run = run_along, .pull = pull_extreme};
const ol_op ol_op_min = {"min", .run = run_along, .pull = pull_extreme};
const ol_op ol_op_prod = {"prod", .run = run_along, .pull = pull_prod};
const ol_op ol_op_others = {"prod", .run = run_along, .pull = pull_others};
const ol_op ol_op_argmax = {"argmax", .run = run_along};
const ol_op ol_op_argmin = {"argmin", .run = run_along};
const ol_op ol_op_cumsum = {"cumsum", .run = run_along, .pull = pull_cumsum};
