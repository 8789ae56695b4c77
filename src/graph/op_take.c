/* Indexing by a tensor: TAKE, its transpose PUT, and what is made of them. */
#include "graph/build.h"
#include "graph/op.h"

#include <inttypes.h>
#include <math.h>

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

/* Reads index `k` of a step, from 0, and checks it. */
static ol_status read_index(const ol_op_step *step, const void *indices, int64_t k, int64_t length,
                            int64_t *index, ol_error *err) {
  ol_dtype dtype = step->in[1].dtype;
  double value = dtype == OL_INT64     ? (double)((const int64_t *)indices)[k]
                 : dtype == OL_FLOAT64 ? ((const double *)indices)[k]
                                       : ((const float *)indices)[k];
  *index = value >= 1 && value <= (double)length ? (int64_t)value - 1 : -1;
  if (*index < 0 || (double)(*index + 1) != value)
    return ol_fail(err, OL_INVALID, "entry %" PRId64 " is %.14g, not an integer from 1 to %" PRId64,
                   k + 1, value, length);
  return OL_OK;
}

/* TAKE copies rows of the indexed array, and PUT adds to them. */
static ol_status run_indexed(const ol_op_step *step, ol_frame *frame, ol_error *err) {
  bool put = step->op == OL_PUT;
  const ol_operand *indexed = put ? &step->out : &step->in[0];
  ol_split split = ol_split_at(&indexed->pattern.window.shape, (int)step->attribute);
  char *whole = ol_address(frame, indexed->place);
  char *rows = ol_address(frame, put ? step->in[0].place : step->out.place);
  const void *indices = ol_address(frame, step->in[1].place);
  int64_t row_bytes = split.inner * (int64_t)ol_dtype_size(step->out.dtype);
  ol_map_kernel *add = ol_map_kernels(step->out.dtype)->map[OL_ADD];
  if (put)
    memset(whole, 0, (size_t)(split.outer * split.length * row_bytes));
  for (int64_t o = 0; o < split.outer; o++, whole += split.length * row_bytes)
    for (int64_t k = 0, index; k < step->in[1].pattern.size; k++, rows += row_bytes) {
      OL_TRY(read_index(step, indices, k, split.length, &index, err));
      char *row = whole + index * row_bytes;
      if (!put && row_bytes == 8)
        memcpy(rows, row, 8);
      else if (!put)
        memcpy(rows, row, (size_t)row_bytes);
      else if (row_bytes)
        add(split.inner, row, row, rows, NULL, 0);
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

ol_id ol_sort(ol_graph *g, ol_id x, int dim) {
  ol_shape shape = ol_shape_of(g, x);
  x = ol_make_dense(g, x);
  return ol_take(g, ol_flat(g, x), ol_add_op(g, OL_ARGSORT, OL_INT64, &shape, x, OL_NONE, dim), 0);
}

typedef struct {
  uint64_t key; /* unsigned order is the values' order, with NaN last */
  int64_t position;
} ranked;

static uint64_t order_key(ol_dtype dtype, const void *data, int64_t position) {
  const uint64_t sign = (uint64_t)1 << 63;
  if (dtype == OL_INT64)
    return (uint64_t)((const int64_t *)data)[position] ^ sign;
  ol_cell cell = {.real = dtype == OL_FLOAT64 ? ((const double *)data)[position]
                                              : ((const float *)data)[position]};
  return isnan(cell.real) ? UINT64_MAX : (uint64_t)cell.bits ^ (cell.bits < 0 ? UINT64_MAX : sign);
}

/* A stable radix sort from the highest bits that differ, finished by insertion. */
static void sort_ranked(ranked *items, ranked *spare, int64_t count) {
  enum { SHORT = 24, BITS = 8, BUCKETS = 1 << BITS };
  if (count <= SHORT) {
    for (int64_t i = 1; i < count; i++) {
      ranked item = items[i];
      int64_t j = i;
      for (; j > 0 && items[j - 1].key > item.key; j--)
        items[j] = items[j - 1];
      items[j] = item;
    }
    return;
  }
  uint64_t differing = 0;
  for (int64_t i = 1; i < count; i++)
    differing |= items[i].key ^ items[0].key;
  if (!differing)
    return;
  int shift = (int)ol_max(64 - BITS - __builtin_clzll(differing), 0);
  int64_t next[BUCKETS + 1] = {0};
  for (int64_t i = 0; i < count; i++)
    next[(items[i].key >> shift) % BUCKETS + 1]++;
  for (int b = 1; b < BUCKETS; b++)
    next[b] += next[b - 1];
  for (int64_t i = 0; i < count; i++)
    spare[next[(items[i].key >> shift) % BUCKETS]++] = items[i];
  memcpy(items, spare, (size_t)count * sizeof *items);
  for (int64_t b = 0, first = 0; b < BUCKETS; first = next[b++])
    if (next[b] - first > 1)
      sort_ranked(items + first, spare, next[b] - first);
}

/* Gives positions in the flattened input. */
static ol_status run_argsort(const ol_op_step *step, ol_frame *frame, ol_error *err) {
  ol_split split = ol_split_at(&step->out.pattern.window.shape, (int)step->attribute);
  OL_TRY(ol_reserve(&frame->room, 2 * split.length, sizeof(ranked), err));
  ranked *items = frame->room;
  const void *data = ol_address(frame, step->in[0].place);
  int64_t *out = ol_address(frame, step->out.place);
  for (int64_t line = 0; line < split.outer * split.inner; line++) {
    int64_t start = line / split.inner * split.length * split.inner + line % split.inner;
    for (int64_t k = 0, at = start; k < split.length; k++, at += split.inner)
      items[k] = (ranked){order_key(step->in[0].dtype, data, at), at};
    sort_ranked(items, items + split.length, split.length);
    for (int64_t k = 0; k < split.length; k++)
      out[start + k * split.inner] = items[k].position + 1;
  }
  return OL_OK;
}

const ol_op ol_op_argsort = {"sort", .run = run_argsort};
