/* Indexing by a tensor: TAKE, its transpose PUT, and what is made of them. */
#include "graph/build.h"
#include "graph/op.h"
#include "kernels/take.h"

#include <inttypes.h>

ol_id ol_take(ol_graph *g, ol_id x, ol_id indices, int dim) {
  if (ol_failed(g))
    return OL_NONE;
  ol_shape shape = ol_shape_of(g, x);
  if (!ol_shape_replace(&shape, dim, &ol_pattern_of(g, indices)->window.shape))
    return ol_refuse(g, "a tensor has at most %d dimensions", OL_MAX_RANK);
  bool many = ol_size_of(g, indices) >= ol_max(OL_MANY_INDICES, ol_shape_of(g, x).dim[dim]);
  x = many ? ol_make_dense(g, x) : ol_as_lines(g, x, dim);
  return ol_add_op(g, OL_TAKE, ol_dtype_of(g, x), &shape, x, ol_make_dense(g, indices), dim);
}

ol_id ol_put(ol_graph *g, ol_id x, ol_id indices, int dim, const ol_shape *shape) {
  return ol_add_op(g, OL_PUT, ol_dtype_of(g, x), shape, ol_make_dense(g, x), indices, dim);
}

/* Checks indices of `dtype`, and converts them in the frame's room unless they are int64. */
static ol_status check_indices(ol_dtype dtype, ol_indexed *array, ol_frame *frame, ol_error *err) {
  if (dtype == OL_INT64 && ol_indices_fit(array))
    return OL_OK;
  OL_TRY(ol_reserve(&frame->room, array->count, sizeof(int64_t), err));
  const void *given = array->indices;
  int64_t *converted = frame->room, length = array->lines.length;
  for (int64_t k = 0; k < array->count; k++) {
    double value = dtype == OL_INT64     ? (double)((const int64_t *)given)[k]
                   : dtype == OL_FLOAT64 ? ((const double *)given)[k]
                                         : ((const float *)given)[k];
    if (!(value >= 1 && value <= (double)length) || (double)(int64_t)value != value)
      return ol_fail(err, OL_INVALID,
                     "entry %" PRId64 " is %.14g, not an integer from 1 to %" PRId64, k + 1, value,
                     length);
    converted[k] = (int64_t)value;
  }
  array->indices = converted;
  return OL_OK;
}

static ol_status run_indexed(const ol_op_step *step, ol_frame *frame, ol_error *err) {
  const ol_operand *indexed = step->op == OL_PUT ? &step->out : &step->in[0];
  int dim = (int)step->attribute;
  ol_indexed array = {indexed->dtype, ol_address(frame, indexed->place),
                      .count = step->in[1].pattern.size,
                      .indices = ol_address(frame, step->in[1].place)};
  ol_window_lines(&indexed->pattern.window, dim, dim + 1, &array.lines);
  OL_TRY(check_indices(step->in[1].dtype, &array, frame, err));
  if (step->op == OL_TAKE) {
    ol_take_rows(&array, ol_address(frame, step->out.place));
  } else {
    memset(array.data, 0, (size_t)indexed->pattern.size * ol_dtype_size(array.dtype));
    ol_put_rows(&array, ol_address(frame, step->in[0].place));
  }
  return OL_OK;
}

static ol_id pull_indexed(ol_graph *g, ol_id id, int i, ol_id cotangent) {
  ol_node node = g->nodes[id];
  ol_shape shape = ol_shape_of(g, node.in[0]);
  return i ? OL_NONE
           : ol_add_op(g, node.op == OL_TAKE ? OL_PUT : OL_TAKE, node.dtype, &shape,
                       ol_make_dense(g, cotangent), node.in[1], node.attribute);
}

const ol_op ol_op_take = {"take", .may_fail = true, .run = run_indexed, .pull = pull_indexed};
const ol_op ol_op_put = {"take", .run = run_indexed, .pull = pull_indexed};

ol_id ol_one_hot(ol_graph *g, ol_id x, int64_t classes) {
  /* Taking from 1..classes checks the values. */
  ol_id all = ol_cast(g, ol_iota(g, classes), ol_dtype_of(g, ol_as_real(g, x)));
  ol_id checked = ol_take(g, all, x, 0);
  return ol_binary(g, OL_EQ, ol_insert_dim(g, checked, ol_rank_of(g, checked)), all);
}
