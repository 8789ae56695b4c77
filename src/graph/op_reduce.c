/* Reductions and running sums along one dimension. A SUM to a scalar takes any shape and strides,
 * and is part of a sweep. */
#include "core/threads.h"
#include "graph/build.h"
#include "graph/sweep.h"
#include "kernels/reduce.h"

ol_id ol_reduce(ol_graph *g, int op, ol_id x, int dim) {
  if (op == OL_SUM && ol_is_scalar(g, x))
    return x;
  if (dim == OL_ALL_DIMS && op != OL_SUM)
    return ol_reduce(g, op, ol_flat(g, x), 0);
  ol_window window = ol_window_of(g, x);
  if (dim == OL_ALL_DIMS)
    window.shape.rank = 0;
  else if (window.shape.dim[dim] == 0 && op != OL_SUM)
    return ol_refuse(g, "there are no elements to compare: the shape is %s",
                     ol_shape_text(&window.shape).text);
  else if (!ol_failed(g))
    ol_window_select(&window, dim, 0);
  ol_dtype dtype = op == OL_ARGMAX || op == OL_ARGMIN ? OL_INT64 : ol_dtype_of(g, x);
  if (op != OL_SUM || ol_shape_size(&window.shape) != 1)
    return ol_add_op(g, op, dtype, &window.shape, ol_make_dense(g, x), OL_NONE, dim);
  ol_id sum = ol_size_of(g, x) == 1
                  ? x
                  : ol_add_op(g, OL_SUM, dtype, OL_SCALAR_SHAPE, x, OL_NONE, OL_ALL_DIMS);
  return ol_reshape(g, sum, &window.shape);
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
  return ol_add_op(g, OL_CUMSUM, ol_dtype_of(g, x), &shape, ol_make_dense(g, x), OL_NONE, dim);
}

typedef struct {
  ol_along_kernel *kernel;
  ol_split split;
  const char *in;
  char *out;
  int64_t in_bytes, out_bytes; /* for each outer index */
} job;

static void run_share(void *context, int64_t first, int64_t last, int worker) {
  (void)worker;
  const job *work = context;
  work->kernel(last - first, work->split.length, work->split.inner,
               work->in + first * work->in_bytes, work->out + first * work->out_bytes);
}

static ol_status run_along(const ol_op_step *step, ol_frame *frame, ol_error *err) {
  enum { ELEMENTS_PER_WORKER = 1 << 15 };
  if (step->attribute == OL_ALL_DIMS)
    return ol_sweep_alone(step, frame, err);
  const ol_operand *in = &step->in[0], *out = &step->out;
  if (out->pattern.size == 0)
    return OL_OK;
  const ol_reduce_table *table = ol_reduce_kernels(in->dtype);
  ol_along_kernel *kernels[] = {table->sum,    table->max,    table->min,
                                table->argmax, table->argmin, table->cumsum};
  ol_split split = ol_split_at(&in->pattern.window.shape, (int)step->attribute);
  job work = {kernels[step->op - OL_SUM],
              split,
              ol_address(frame, in->place),
              ol_address(frame, out->place),
              split.length * split.inner * (int64_t)ol_dtype_size(in->dtype),
              out->pattern.size / split.outer * (int64_t)ol_dtype_size(out->dtype)};
  int64_t workers = ol_min(ol_workers_for(in->pattern.size, ELEMENTS_PER_WORKER), split.outer);
  ol_parallel((int)workers, split.outer, run_share, &work);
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

static ol_id pull_cumsum(ol_graph *g, ol_id id, int i, ol_id cotangent) {
  (void)i;
  int dim = (int)g->nodes[id].attribute;
  return ol_reverse(g, ol_cumsum(g, ol_reverse(g, cotangent, dim), dim), dim);
}

const ol_op ol_op_sum = {"sum", .run = run_along, .pull = pull_sum};
const ol_op ol_op_max = {"max", .run = run_along, .pull = pull_extreme};
const ol_op ol_op_min = {"min", .run = run_along, .pull = pull_extreme};
const ol_op ol_op_argmax = {"argmax", .run = run_along};
const ol_op ol_op_argmin = {"argmin", .run = run_along};
const ol_op ol_op_cumsum = {"cumsum", .run = run_along, .pull = pull_cumsum};
