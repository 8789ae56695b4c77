/* Matrix products. A MATMUL's inputs are matrices that BLAS can read in place. */
#include "graph/build.h"
#include "graph/pair.h"
#include "linalg/matrix_vector.h"
#include "linalg/product.h"

/* Whether a matrix is stored by rows (dim 1) or by columns (dim 0), and the distance between. */
static bool runs_along(const ol_window *window, int dim, int64_t *distance) {
  int64_t length = window->shape.dim[dim];
  *distance = window->shape.dim[!dim] > 1 ? window->stride[!dim] : length;
  return (length == 1 || window->stride[dim] == 1) && *distance >= length && *distance <= INT32_MAX;
}

static bool by_rows(const ol_graph *g, ol_id x) {
  int64_t distance;
  return runs_along(&ol_pattern_of(g, x)->window, 1, &distance);
}

static ol_id readable(ol_graph *g, ol_id x) {
  int64_t distance;
  bool by_columns = runs_along(&ol_pattern_of(g, x)->window, 0, &distance);
  return by_columns || by_rows(g, x) ? x : ol_make_dense(g, x);
}

static ol_id matrix_product(ol_graph *g, ol_id a, ol_id b) {
  int64_t m = ol_shape_of(g, a).dim[0], k = ol_shape_of(g, a).dim[1], n = ol_shape_of(g, b).dim[1];
  if (m == 0 || n == 0 || k == 0)
    return ol_filled(g, ol_dtype_of(g, a), OL_MATRIX_SHAPE(m, n), 0);
  if (k == 1)
    return ol_times(g, a, b);
  if (m == 1 && n == 1) /* a sum of products fuses with its neighbours */
    return ol_reshape(g, ol_total(g, ol_times(g, ol_flat(g, a), ol_flat(g, b))),
                      OL_MATRIX_SHAPE(1, 1));
  if (ol_max(ol_max(m, n), k) > INT32_MAX)
    return ol_refuse(g, "a matrix in a product has at most 2^31 - 1 rows and columns");
  return ol_add_op(g, OL_MATMUL, ol_dtype_of(g, a), OL_MATRIX_SHAPE(m, n), readable(g, a),
                   readable(g, b), 0);
}

/* Both have the same leading dimensions. */
static ol_id stacked_product(ol_graph *g, ol_id a, ol_id b) {
  ol_shape shape = ol_shape_of(g, a);
  if (shape.rank <= 2)
    return matrix_product(g, a, b);
  int64_t count = shape.dim[0];
  shape.dim[shape.rank - 1] = ol_shape_of(g, b).dim[shape.rank - 1];
  if (count == 0)
    return ol_filled(g, ol_dtype_of(g, a), &shape, 0);
  ol_piece *parts = ol_alloc(count, sizeof *parts, &g->error);
  if (!parts)
    return OL_NONE;
  for (int64_t i = 0; i < count; i++)
    parts[i].node =
        ol_insert_dim(g, stacked_product(g, ol_select(g, a, 0, i), ol_select(g, b, 0, i)), 0);
  ol_id product = ol_concat(g, parts, count, 0);
  ol_free(parts);
  return product;
}

/* `x` with the leading dimensions `stack` before its last two. */
static ol_id stacked(ol_graph *g, ol_id x, ol_shape stack) {
  ol_shape own = ol_shape_of(g, x);
  stack.dim[stack.rank++] = own.dim[own.rank - 2];
  stack.dim[stack.rank++] = own.dim[own.rank - 1];
  return ol_broadcast(g, x, &stack);
}

ol_id ol_matmul(ol_graph *g, ol_id a, ol_id b) {
  ol_shape left = ol_shape_of(g, a), right = ol_shape_of(g, b);
  ol_shape left_stack = left, right_stack = right, stack;
  left_stack.rank = (int)ol_max(left.rank - 2, 0);
  right_stack.rank = (int)ol_max(right.rank - 2, 0);
  if (left.rank == 0 || right.rank == 0 || left.dim[left.rank - 1] != right.dim[right_stack.rank] ||
      !ol_shape_broadcast(&left_stack, &right_stack, &stack))
    return ol_refuse(g, "shapes %s and %s do not fit in a matrix product",
                     ol_shape_text(&left).text, ol_shape_text(&right).text);
  ol_dtype dtype = ol_promote(ol_dtype_of(g, a), ol_dtype_of(g, b));
  a = ol_cast(g, a, dtype);
  b = ol_cast(g, b, dtype);
  if (left.rank == 1 && right.rank == 1)
    return ol_total(g, ol_times(g, a, b));
  a = left.rank == 1 ? ol_insert_dim(g, a, 0) : a;
  b = right.rank == 1 ? ol_insert_dim(g, b, 1) : b;
  if (ol_failed(g))
    return OL_NONE;
  ol_id product = stacked_product(g, stacked(g, a, stack), stacked(g, b, stack));
  if (right.rank == 1)
    product = ol_select(g, product, stack.rank + 1, 0);
  return left.rank == 1 ? ol_select(g, product, stack.rank, 0) : product;
}

/* Each cotangent is made in its input's own order, so that putting it back is no transpose. */
static ol_id pull(ol_graph *g, ol_id id, int i, ol_id cotangent) {
  ol_node node = g->nodes[id];
  ol_id other = ol_transposed(g, node.in[!i]);
  ol_id left = i ? other : cotangent, right = i ? cotangent : other;
  if (by_rows(g, node.in[i]))
    return matrix_product(g, left, right);
  return ol_transposed(g, matrix_product(g, ol_transposed(g, right), ol_transposed(g, left)));
}

/* BLAS has no integers. Overflow wraps, as in Lua. */
static void integer_product(const ol_window *left, const uint64_t *a, const ol_window *right,
                            const uint64_t *b, uint64_t *out) {
  for (int64_t i = 0; i < left->shape.dim[0]; i++)
    for (int64_t j = 0; j < right->shape.dim[1]; j++) {
      uint64_t sum = 0;
      for (int64_t k = 0; k < left->shape.dim[1]; k++)
        sum += a[i * left->stride[0] + k * left->stride[1]] *
               b[k * right->stride[0] + j * right->stride[1]];
      *out++ = sum;
    }
}

static bool is_transposed(const ol_window *window, int64_t *distance) {
  return !runs_along(window, 1, distance) && runs_along(window, 0, distance);
}

static ol_status run(const ol_op_step *step, ol_frame *frame, ol_error *err) {
  (void)err;
  const ol_window *left = &step->in[0].pattern.window, *right = &step->in[1].pattern.window;
  const void *a = ol_address(frame, step->in[0].place), *b = ol_address(frame, step->in[1].place);
  void *out = ol_address(frame, step->out.place);
  if (step->out.dtype == OL_INT64) {
    integer_product(left, a, right, b, out);
    return OL_OK;
  }
  int64_t lda, ldb, n = right->shape.dim[1];
  bool transpose_a = is_transposed(left, &lda), transpose_b = is_transposed(right, &ldb);
  ol_gemm(step->out.dtype, transpose_a, transpose_b, left->shape.dim[0], n, left->shape.dim[1], a,
          lda, b, ldb, false, out, n);
  return OL_OK;
}

static bool add_side(const ol_window *left, const void *a, const ol_window *right, const void *b,
                     void *out, ol_matrix_vector *job) {
  int64_t lda, ldb, n = right->shape.dim[1];
  bool transpose_a = is_transposed(left, &lda), transpose_b = is_transposed(right, &ldb);
  return ol_as_side(transpose_a, transpose_b, left->shape.dim[0], n, left->shape.dim[1], a, lda, b,
                    ldb, out, n, job);
}

ol_side ol_side_of(const ol_graph *g, ol_id id, int64_t matrix[3]) {
  const ol_node *node = &g->nodes[id];
  const ol_id *a = &node->in[0], *b = &node->in[1]; /* their addresses stand in for the data's */
  ol_matrix_vector job = {0};
  if (node->op != OL_MATMUL || node->dtype == OL_INT64 ||
      !add_side(&ol_pattern_of(g, *a)->window, a, &ol_pattern_of(g, *b)->window, b, NULL, &job))
    return OL_NO_SIDE;
  matrix[0] = ol_root_of(g, *(const ol_id *)job.matrix, &matrix[1]) | job.columns << 32;
  matrix[2] = job.rows | job.ld << 32;
  return job.right ? OL_RIGHT_SIDE : OL_LEFT_SIDE;
}

void ol_run_pair(const ol_op_step steps[2], const ol_frame *frame) {
  ol_matrix_vector job = {0};
  for (const ol_op_step *step = steps; step < steps + 2; step++)
    add_side(&step->in[0].pattern.window, ol_address(frame, step->in[0].place),
             &step->in[1].pattern.window, ol_address(frame, step->in[1].place),
             ol_address(frame, step->out.place), &job);
  ol_multiply_sides(steps->out.dtype, &job);
}

static double work(const ol_graph *g, ol_id id) {
  return (double)ol_size_of(g, g->nodes[id].in[0]) * (double)ol_shape_of(g, id).dim[1];
}

const ol_op ol_op_matmul = {"dot", .run = run, .pull = pull, .work = work};
