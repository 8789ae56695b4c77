/* The product of a constant sparse matrix, or its transpose, and a dense vector or matrix. */
#include "graph/build.h"
#include "graph/op.h"

/* The attribute's lowest bit says "transposed". The rest is the bit length of the entry count,
 * which tells the work closely enough while matrices of like size share one plan. */
enum { TRANSPOSED = 1 };

static void release_matrix(void *matrix) { ol_sparse_release(matrix); }

/* To the graph the matrix is its first word: whatever reads a capture stays within it. */
ol_id ol_capture_sparse(ol_graph *g, ol_sparse *a) {
  return ol_capture_data(g, OL_INT64, OL_VECTOR_SHAPE(1), a,
                         (ol_holding){ol_sparse_retain(a), release_matrix});
}

ol_id ol_sparse_input(ol_graph *g, int position, ol_sparse *a) {
  ol_capture_sparse(g, a);
  return ol_input(g, position, OL_AT_POINT, OL_INT64, OL_VECTOR_SHAPE(1), a);
}

static ol_id product(ol_graph *g, const ol_sparse *a, ol_id matrix, bool transposed, ol_id x) {
  ol_shape shape = ol_shape_of(g, x);
  shape.dim[0] = transposed ? a->columns : a->rows;
  int64_t bit_length = 64 - __builtin_clzll((uint64_t)ol_sparse_entries(a) + 1);
  x = ol_make_dense(g, ol_cast(g, x, OL_FLOAT64));
  return ol_add_op(g, OL_SPARSE_DOT, OL_FLOAT64, &shape, matrix, x, 2 * bit_length + transposed);
}

static ol_id refuse_shapes(ol_graph *g, const ol_shape *left, const ol_shape *right) {
  return ol_refuse(g, "shapes %s and %s do not fit in a sparse matrix product",
                   ol_shape_text(left).text, ol_shape_text(right).text);
}

ol_id ol_sparse_times(ol_graph *g, const ol_sparse *a, ol_id matrix, ol_id x) {
  ol_shape shape = ol_shape_of(g, x);
  if (shape.rank < 1 || shape.rank > 2 || shape.dim[0] != a->columns)
    return refuse_shapes(g, OL_MATRIX_SHAPE(a->rows, a->columns), &shape);
  return product(g, a, matrix, false, x);
}

ol_id ol_times_sparse(ol_graph *g, ol_id x, const ol_sparse *a, ol_id matrix) {
  ol_shape shape = ol_shape_of(g, x);
  if (shape.rank < 1 || shape.rank > 2 || shape.dim[shape.rank - 1] != a->rows)
    return refuse_shapes(g, &shape, OL_MATRIX_SHAPE(a->rows, a->columns));
  return shape.rank == 1 ? product(g, a, matrix, true, x)
                         : ol_transposed(g, product(g, a, matrix, true, ol_transposed(g, x)));
}

static ol_id pull(ol_graph *g, ol_id id, int i, ol_id cotangent) {
  ol_node node = g->nodes[id];
  ol_shape shape = ol_shape_of(g, node.in[1]);
  return i == 0 ? OL_NONE
                : ol_add_op(g, OL_SPARSE_DOT, OL_FLOAT64, &shape, node.in[0],
                            ol_make_dense(g, ol_cast(g, cotangent, OL_FLOAT64)),
                            node.attribute ^ TRANSPOSED);
}

static int64_t width_of(const ol_shape *shape) { return shape->rank == 2 ? shape->dim[1] : 1; }

static ol_status run(const ol_op_step *step, ol_frame *frame, ol_error *err) {
  (void)err;
  ol_sparse *a = ol_address(frame, step->in[0].place);
  const double *x = ol_address(frame, step->in[1].place);
  double *y = ol_address(frame, step->out.place);
  int64_t width = width_of(&step->out.pattern.window.shape);
  if (step->attribute & TRANSPOSED)
    ol_sparse_transposed_dot(a, width, x, y);
  else
    ol_sparse_dot(a, width, x, y);
  return OL_OK;
}

static double work(const ol_graph *g, ol_id id) {
  enum { COST_OF_AN_INDIRECT_READ = 4 };
  ol_shape shape = ol_shape_of(g, id);
  double entries = (double)((int64_t)1 << g->nodes[id].attribute / 2);
  return entries * (double)(width_of(&shape) + COST_OF_AN_INDIRECT_READ) +
         (double)ol_size_of(g, id);
}

const ol_op ol_op_sparse_dot = {"dot", .run = run, .pull = pull, .work = work};
