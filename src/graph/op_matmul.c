/* Matrix products. A MATMUL's inputs are matrices that BLAS can read in place, or stacks of them
 * with the same leading dimensions. */
#include "core/threads.h"
#include "graph/build.h"
#include "graph/pair.h"
#include "linalg/matrix_vector.h"
#include "linalg/product.h"

enum { ROWS, COLUMNS };
enum { TINY = 4 };

static int64_t length_of(const ol_window *window, int side) {
  return window->shape.dim[window->shape.rank - 2 + side];
}

static int64_t stride_of(const ol_window *window, int side) {
  return window->stride[window->shape.rank - 2 + side];
}

/* Whether neighbours along a side are neighbours in memory, and the distance between such runs. */
static bool runs_along(const ol_window *window, int side, int64_t *distance) {
  int64_t length = length_of(window, side);
  *distance = length_of(window, !side) > 1 ? stride_of(window, !side) : length;
  return (length == 1 || stride_of(window, side) == 1) && *distance >= length &&
         *distance <= INT32_MAX;
}

static bool by_rows(const ol_graph *g, ol_id x) {
  int64_t distance;
  return runs_along(&ol_pattern_of(g, x)->window, COLUMNS, &distance);
}

static ol_id readable(ol_graph *g, ol_id x) {
  int64_t distance;
  bool by_columns = runs_along(&ol_pattern_of(g, x)->window, ROWS, &distance);
  return by_columns || by_rows(g, x) ? x : ol_make_dense(g, x);
}

static ol_id each_transposed(ol_graph *g, ol_id x) {
  return ol_swap_dims(g, x, ol_rank_of(g, x) - 2, ol_rank_of(g, x) - 1);
}

/* Both have the same leading dimensions. */
static ol_id matrix_product(ol_graph *g, ol_id a, ol_id b) {
  if (ol_failed(g))
    return OL_NONE;
  ol_shape shape = ol_shape_of(g, a);
  int64_t m = shape.dim[shape.rank - 2], k = shape.dim[shape.rank - 1];
  int64_t n = shape.dim[shape.rank - 1] = ol_shape_of(g, b).dim[shape.rank - 1];
  if (ol_size_of(g, a) == 0 || n == 0)
    return ol_filled(g, ol_dtype_of(g, a), &shape, 0);
  if (k == 1)
    return ol_times(g, a, b);
  if (ol_size_of(g, a) == k && n == 1) /* a sum of products fuses with its neighbours */
    return ol_reshape(g, ol_total(g, ol_times(g, ol_flat(g, a), ol_flat(g, b))), &shape);
  if (ol_max(ol_max(m, n), k) > INT32_MAX)
    return ol_refuse(g, "a matrix in a product has at most 2^31 - 1 rows and columns");
  return ol_add_op(g, OL_MATMUL, ol_dtype_of(g, a), &shape, readable(g, a), readable(g, b), 0);
}

/* A stack times one matrix is one tall product. */
static ol_id tall_product(ol_graph *g, ol_id a, ol_id b) {
  ol_shape shape = ol_shape_of(g, a);
  int64_t k = shape.dim[shape.rank - 1];
  shape.dim[shape.rank - 1] = ol_shape_of(g, b).dim[1];
  ol_id tall = ol_reshape(g, a, OL_MATRIX_SHAPE(ol_size_of(g, a) / k, k));
  return ol_reshape(g, matrix_product(g, tall, b), &shape);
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
  ol_id product = left.rank > 2 && right.rank <= 2 && ol_size_of(g, a) > 0
                      ? tall_product(g, a, b)
                      : matrix_product(g, stacked(g, a, stack), stacked(g, b, stack));
  if (right.rank == 1)
    product = ol_select(g, product, stack.rank + 1, 0);
  return left.rank == 1 ? ol_select(g, product, stack.rank, 0) : product;
}

/* Each cotangent is made in its input's own order, so that putting it back is no transpose. */
static ol_id pull(ol_graph *g, ol_id id, int i, ol_id cotangent) {
  ol_node node = g->nodes[id];
  ol_id other = each_transposed(g, node.in[!i]);
  ol_id left = i ? other : cotangent, right = i ? cotangent : other;
  if (by_rows(g, node.in[i]))
    return matrix_product(g, left, right);
  return each_transposed(g, matrix_product(g, each_transposed(g, right), each_transposed(g, left)));
}

/* For integers, which BLAS lacks and which wrap as in Lua, and for matrices so small that calling
 * BLAS costs more than the product. */
#define MULTIPLY_BY_LOOPS(Type)                                                                    \
  for (int64_t row = 0; row < m; row++)                                                            \
    for (int64_t column = 0; column < n; column++) {                                               \
      Type sum = 0;                                                                                \
      for (int64_t j = 0; j < k; j++)                                                              \
        sum += ((const Type *)a)[row * a_strides[ROWS] + j * a_strides[COLUMNS]] *                 \
               ((const Type *)b)[j * b_strides[ROWS] + column * b_strides[COLUMNS]];               \
      ((Type *)out)[row * n + column] = sum;                                                       \
    }

static bool is_transposed(const ol_window *window, int64_t *distance) {
  return !runs_along(window, COLUMNS, distance) && runs_along(window, ROWS, distance);
}

/* How many elements into its stack matrix `index` starts. */
static int64_t start_of(const ol_window *window, int64_t index) {
  int64_t start = 0;
  for (int d = window->shape.rank - 3; d > 0; index /= window->shape.dim[d--])
    start += index % window->shape.dim[d] * window->stride[d];
  return start + index * window->stride[0];
}

typedef struct {
  const ol_op_step *step;
  const ol_frame *frame;
} stack_job;

static void multiply_stack(void *context, int64_t first, int64_t last, int worker) {
  (void)worker;
  const ol_op_step *step = ((stack_job *)context)->step;
  const ol_frame *frame = ((stack_job *)context)->frame;
  const ol_window *left = &step->in[0].pattern.window, *right = &step->in[1].pattern.window;
  int64_t m = length_of(left, ROWS), k = length_of(left, COLUMNS), n = length_of(right, COLUMNS);
  int64_t lda, ldb, item = (int64_t)ol_dtype_size(step->out.dtype);
  bool transpose_a = is_transposed(left, &lda), transpose_b = is_transposed(right, &ldb);
  const int64_t *a_strides = left->stride + left->shape.rank - 2;
  const int64_t *b_strides = right->stride + right->shape.rank - 2;
  bool tiny = left->shape.rank > 2 && m <= TINY && n <= TINY && k <= TINY;
  for (int64_t i = first; i < last; i++) {
    const void *a = (char *)ol_address(frame, step->in[0].place) + start_of(left, i) * item;
    const void *b = (char *)ol_address(frame, step->in[1].place) + start_of(right, i) * item;
    void *out = (char *)ol_address(frame, step->out.place) + i * m * n * item;
    if (step->out.dtype == OL_INT64) {
      MULTIPLY_BY_LOOPS(uint64_t)
    } else if (!tiny) {
      ol_gemm(step->out.dtype, transpose_a, transpose_b, m, n, k, a, lda, b, ldb, false, out, n);
    } else if (step->out.dtype == OL_FLOAT64) {
      MULTIPLY_BY_LOOPS(double)
    } else {
      MULTIPLY_BY_LOOPS(float)
    }
  }
}

static ol_status run(const ol_op_step *step, ol_frame *frame, ol_error *err) {
  enum { ELEMENTS_PER_WORKER = 1 << 12 };
  (void)err;
  const ol_window *out = &step->out.pattern.window;
  stack_job job = {step, frame};
  if (out->shape.rank == 2) {
    multiply_stack(&job, 0, 1, 0);
    return OL_OK;
  }
  int64_t each = length_of(out, ROWS) * length_of(out, COLUMNS);
  int64_t count = step->out.pattern.size / each;
  int workers = ol_workers_for(count, ol_ceil_div(ELEMENTS_PER_WORKER, each));
  ol_parallel(workers, count, multiply_stack, &job);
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
  if (node->op != OL_MATMUL || node->dtype == OL_INT64 || ol_rank_of(g, id) > 2 ||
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
  return (double)ol_size_of(g, g->nodes[id].in[0]) *
         (double)length_of(&ol_pattern_of(g, id)->window, COLUMNS);
}

const ol_op ol_op_matmul = {"dot", .run = run, .pull = pull, .work = work};
