/* Indexing by a tensor: TAKE, its transpose PUT, and what is made of them. */
#include "core/threads.h"
#include "graph/build.h"
#include "graph/op.h"
#include "kernels/reduce.h"

#include <inttypes.h>

ol_id ol_take(ol_graph *g, ol_id x, ol_id indices, int dim) {
  ol_shape from = ol_shape_of(g, x), by = ol_shape_of(g, indices), shape = {0};
  if (from.rank - 1 + by.rank > OL_MAX_RANK)
    return ol_refuse(g, "a tensor has at most %d dimensions", OL_MAX_RANK);
  for (int d = 0; d < from.rank; d++)
    for (int k = 0; k < (d == dim ? by.rank : 1); k++)
      shape.dim[shape.rank++] = d == dim ? by.dim[k] : from.dim[d];
  return ol_add_op(g, OL_TAKE, ol_dtype_of(g, x), &shape, ol_make_dense(g, x),
                   ol_make_dense(g, indices), dim);
}

ol_id ol_put(ol_graph *g, ol_id x, ol_id indices, int dim, const ol_shape *shape) {
  return ol_add_op(g, OL_PUT, ol_dtype_of(g, x), shape, ol_make_dense(g, x), indices, dim);
}

/* TAKE copies rows of the indexed array, and PUT adds to them. */
typedef struct {
  ol_split split; /* of the indexed array */
  const int64_t *indices;
  int64_t count, row_bytes;
  char *indexed, *rows;
} job;

static bool all_in_range(int64_t count, const int64_t *indices, int64_t length) {
  const ol_reduce_table *kernels = ol_reduce_kernels(OL_INT64);
  ol_lines line = {1, count, 1, .step = 1};
  int64_t least, most;
  kernels->along[OL_FOLD_MIN](&line, indices, &least);
  kernels->along[OL_FOLD_MAX](&line, indices, &most);
  return least >= 1 && most <= length;
}

/* Checks a step's indices, and converts them in the frame's room unless they are int64. */
static ol_status read_indices(const ol_op_step *step, ol_frame *frame, job *work, ol_error *err) {
  ol_dtype dtype = step->in[1].dtype;
  const void *given = work->indices = ol_address(frame, step->in[1].place);
  int64_t length = work->split.length;
  if (work->count == 0 || (dtype == OL_INT64 && all_in_range(work->count, given, length)))
    return OL_OK;
  OL_TRY(ol_reserve(&frame->room, work->count, sizeof(int64_t), err));
  int64_t *converted = frame->room;
  for (int64_t k = 0; k < work->count; k++) {
    double value = dtype == OL_INT64     ? (double)((const int64_t *)given)[k]
                   : dtype == OL_FLOAT64 ? ((const double *)given)[k]
                                         : ((const float *)given)[k];
    if (!(value >= 1 && value <= (double)length) || (double)(int64_t)value != value)
      return ol_fail(err, OL_INVALID,
                     "entry %" PRId64 " is %.14g, not an integer from 1 to %" PRId64, k + 1, value,
                     length);
    converted[k] = (int64_t)value;
  }
  work->indices = converted;
  return OL_OK;
}

typedef void row_move(char *indexed, char *row, int64_t bytes);

/* Inlined with constant arguments, so that a row of one element takes one instruction. */
static inline __attribute__((always_inline)) void
each_row(const job *work, row_move *move, int64_t bytes, int64_t first, int64_t last) {
  char *row = work->rows + first * bytes;
  for (int64_t o = first / work->count, k = first % work->count; first < last; o++, k = 0) {
    char *indexed = work->indexed + o * work->split.length * bytes;
    const int64_t *index = work->indices + k, *end = index + ol_min(work->count - k, last - first);
    first += end - index;
#pragma GCC unroll 4
    for (; index < end; index++, row += bytes)
      move(indexed + (*index - 1) * bytes, row, bytes);
  }
}

static inline void take_row(char *indexed, char *row, int64_t bytes) {
  memcpy(row, indexed, (size_t)bytes);
}

static void take_rows(void *context, int64_t first, int64_t last, int worker) {
  (void)worker;
  const job *work = context;
  if (work->row_bytes == 8)
    each_row(work, take_row, 8, first, last);
  else if (work->row_bytes == 4)
    each_row(work, take_row, 4, first, last);
  else
    each_row(work, take_row, work->row_bytes, first, last);
}

static inline void add_doubles(char *indexed, char *row, int64_t bytes) {
  if (bytes == sizeof(double))
    *(double *)indexed += *(const double *)row;
  else
    ol_map_kernels(OL_FLOAT64)->map[OL_ADD](bytes / 8, indexed, indexed, row, NULL, 0);
}

static inline void add_floats(char *indexed, char *row, int64_t bytes) {
  if (bytes == sizeof(float))
    *(float *)indexed += *(const float *)row;
  else
    ol_map_kernels(OL_FLOAT32)->map[OL_ADD](bytes / 4, indexed, indexed, row, NULL, 0);
}

static ol_status run_indexed(const ol_op_step *step, ol_frame *frame, ol_error *err) {
  enum { ELEMENTS_PER_WORKER = 1 << 14 };
  bool put = step->op == OL_PUT;
  const ol_operand *indexed = put ? &step->out : &step->in[0];
  const ol_operand *rows = put ? &step->in[0] : &step->out;
  int64_t item_size = (int64_t)ol_dtype_size(rows->dtype);
  job work = {.split = ol_split_at(&indexed->pattern.window.shape, (int)step->attribute),
              .count = step->in[1].pattern.size,
              .indexed = ol_address(frame, indexed->place),
              .rows = ol_address(frame, rows->place)};
  work.row_bytes = work.split.inner * item_size;
  OL_TRY(read_indices(step, frame, &work, err));
  if (put)
    memset(work.indexed, 0, (size_t)(indexed->pattern.size * item_size));
  if (rows->pattern.size == 0)
    return OL_OK;
  int64_t all = work.split.outer * work.count;
  if (!put)
    ol_parallel(ol_workers_for(rows->pattern.size, ELEMENTS_PER_WORKER), all, take_rows, &work);
  else if (rows->dtype == OL_FLOAT64) /* only cotangents are put, and none is int64 */
    each_row(&work, add_doubles, work.row_bytes, 0, all);
  else
    each_row(&work, add_floats, work.row_bytes, 0, all);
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
