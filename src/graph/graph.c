#include "graph/graph.h"

#include <stdarg.h>
#include <stdio.h>

enum { MOST_NODES = 1 << 27 };

/* Node 0 and pattern 0. */
static const ol_node no_node = {.op = OL_LITERAL};
static const ol_pattern scalar_pattern = {.size = 1, .dense = true};

static bool reserve(ol_graph *g, void *array, int64_t needed, size_t size) {
  return !ol_failed(g) && ol_reserve(array, needed, size, &g->error) == OL_OK;
}

bool ol_make_room_for_node(ol_graph *g) {
  if (g->node_count == MOST_NODES)
    ol_refuse(g, "the function takes more than %d operations; work on whole tensors", MOST_NODES);
  if (!reserve(g, &g->nodes, g->node_count + 1, sizeof *g->nodes))
    return false;
  int64_t room = (int64_t)(ol_capacity(g->nodes) / sizeof *g->nodes);
  if (!reserve(g, &g->notes, room, sizeof *g->notes))
    return false;
  g->node_room = (int32_t)ol_min(room, MOST_NODES);
  return true;
}

void ol_graph_forget_values(ol_graph *g) {
  for (ol_id id = 1; id < g->evaluated; id++) {
    int op = g->nodes[id].op;
    if (!ol_is_leaf(op) && !ol_is_alias(op) && !ol_is_scalar(g, id))
      ol_storage_release(g->notes[id].value.storage);
  }
  g->evaluated = 0;
}

static void release_contents(ol_graph *g) {
  ol_graph_forget_values(g);
  while (g->holding_count > 0) {
    ol_holding held = g->holdings[--g->holding_count];
    held.release(held.object);
  }
}

void ol_graph_reset(ol_graph *g) {
  enum { PATTERNS_KEPT = 12 };
  release_contents(g);
  ol_index_clear(&g->node_index);
  g->piece_count = 0;
  g->error.status = OL_OK;
  if (g->node_count > 0 && g->pattern_count <= PATTERNS_KEPT) {
    g->node_count = 1;
    return;
  }
  ol_index_clear(&g->pattern_index);
  g->node_count = g->pattern_count = 0;
  if (!g->node_room &&
      !(reserve(g, &g->patterns, 1, sizeof *g->patterns) && ol_make_room_for_node(g)))
    return;
  g->notes[0] = (ol_note){0};
  g->nodes[g->node_count++] = no_node;
  g->patterns[g->pattern_count++] = scalar_pattern;
}

void ol_graph_free(ol_graph *g) {
  release_contents(g);
  void *arrays[] = {g->nodes,
                    g->notes,
                    g->patterns,
                    g->pieces,
                    g->holdings,
                    g->node_index.entries,
                    g->pattern_index.entries};
  for (int i = 0; i < OL_COUNT(arrays); i++)
    ol_free(arrays[i]);
  *g = (ol_graph){0};
}

static void *duplicate(ol_graph *clone, const void *array, int64_t count, size_t size) {
  void *copy = count && !ol_failed(clone) ? ol_alloc(count, size, &clone->error) : NULL;
  return copy ? memcpy(copy, array, (size_t)count * size) : NULL;
}

static ol_index duplicate_index(ol_graph *clone, ol_index index) {
  index.entries = duplicate(clone, index.entries, index.capacity, sizeof *index.entries);
  return index;
}

ol_status ol_graph_clone(const ol_graph *g, ol_graph *clone, ol_error *err) {
  *clone = (ol_graph){.node_count = g->node_count,
                      .node_room = g->node_count,
                      .pattern_count = g->pattern_count,
                      .piece_count = g->piece_count};
  clone->nodes = duplicate(clone, g->nodes, g->node_count, sizeof *g->nodes);
  clone->notes = duplicate(clone, g->notes, g->node_count, sizeof *g->notes);
  clone->patterns = duplicate(clone, g->patterns, g->pattern_count, sizeof *g->patterns);
  clone->pieces = duplicate(clone, g->pieces, g->piece_count, sizeof *g->pieces);
  clone->node_index = duplicate_index(clone, g->node_index);
  clone->pattern_index = duplicate_index(clone, g->pattern_index);
  ol_status status = ol_graph_check(clone, err);
  if (status != OL_OK)
    ol_graph_free(clone);
  return status;
}

uint64_t ol_graph_hash(const ol_graph *g) {
  return ol_hash(0, g->nodes, (size_t)g->node_count * sizeof *g->nodes);
}

static bool same_window(const ol_window *a, const ol_window *b) {
  return memcmp(a->shape.dim, b->shape.dim, sizeof a->shape.dim) == 0 &&
         memcmp(a->stride, b->stride, sizeof a->stride) == 0 && a->shape.rank == b->shape.rank;
}

bool ol_graph_same_structure(const ol_graph *a, const ol_graph *b) {
  if (a->node_count != b->node_count || a->pattern_count != b->pattern_count ||
      a->piece_count != b->piece_count)
    return false;
  for (int32_t i = 0; i < a->pattern_count; i++)
    if (!same_window(&a->patterns[i].window, &b->patterns[i].window))
      return false;
  return memcmp(a->nodes, b->nodes, (size_t)a->node_count * sizeof *a->nodes) == 0 &&
         (!a->piece_count ||
          memcmp(a->pieces, b->pieces, (size_t)a->piece_count * sizeof *a->pieces) == 0);
}

size_t ol_graph_bytes(const ol_graph *g) {
  return ol_capacity(g->nodes) + ol_capacity(g->notes) + ol_capacity(g->patterns) +
         ol_capacity(g->pieces) + ol_capacity(g->node_index.entries);
}

ol_status ol_graph_check(const ol_graph *g, ol_error *err) {
  if (ol_failed(g))
    *err = g->error;
  return g->error.status;
}

ol_id ol_refuse(ol_graph *g, const char *format, ...) {
  if (ol_failed(g))
    return OL_NONE;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(g->error.message, sizeof g->error.message, format, arguments);
  va_end(arguments);
  g->error.status = OL_INVALID;
  return OL_NONE;
}

/* Both lookups write the candidate just past the end of its array, and compare with that. */
static bool pattern_matches(const void *graph, int32_t id) {
  const ol_graph *g = graph;
  return same_window(&g->patterns[id].window, &g->patterns[g->pattern_count].window);
}

static bool node_matches(const void *graph, int32_t id) {
  const ol_graph *g = graph;
  return memcmp(&g->nodes[id], &g->nodes[g->node_count], sizeof(ol_node)) == 0 &&
         (g->nodes[id].op != OL_CAPTURE ||
          g->notes[id].value.address == g->notes[g->node_count].value.address);
}

static int32_t intern_pattern(ol_graph *g, const ol_shape *shape, const int64_t *strides) {
  if (shape->rank == 0 || ol_failed(g))
    return 0;
  for (int32_t id = g->pattern_count - 1; !strides && id > 0 && id >= g->pattern_count - 4; id--)
    if (g->patterns[id].dense && ol_shape_equal(&g->patterns[id].window.shape, shape))
      return id; /* nearly always, it is one of the latest */
  ol_pattern pattern = {.window.shape.rank = shape->rank, .size = 1, .dense = !strides};
  uint64_t hash = 0;
  if (ol_shape_check(shape, &g->error) != OL_OK)
    return 0;
  for (int d = shape->rank - 1; d >= 0; d--) {
    pattern.window.shape.dim[d] = shape->dim[d];
    pattern.window.stride[d] = !strides ? pattern.size : shape->dim[d] > 1 ? strides[d] : 0;
    pattern.size *= shape->dim[d];
    hash = ol_hash(hash + (uint64_t)shape->dim[d], &pattern.window.stride[d], sizeof(int64_t));
  }
  if (!reserve(g, &g->patterns, g->pattern_count + 1, sizeof pattern))
    return 0;
  g->patterns[g->pattern_count] = pattern;
  int32_t id =
      ol_index_intern(&g->pattern_index, hash, pattern_matches, g, g->pattern_count, &g->error);
  g->pattern_count += id == g->pattern_count;
  return id;
}

int32_t ol_pattern_for(ol_graph *g, const ol_window *window) {
  return intern_pattern(g, &window->shape, ol_window_is_dense(window) ? NULL : window->stride);
}

int32_t ol_dense_pattern(ol_graph *g, const ol_shape *shape) {
  return intern_pattern(g, shape, NULL);
}

/* Keeps the node that was just written past the end, or finds its equal. */
static inline ol_id keep_node(ol_graph *g, ol_cell value) {
  ol_id id = g->node_count;
  const ol_node *node = &g->nodes[id];
  g->notes[id].value = value;
  g->notes[id].origin = g->here;
  if (!g->fleeting && node->op != OL_NUMBER && node->op != OL_MARK && node->op != OL_EMBED) {
    uint64_t hash = ol_hash((uint64_t)value.bits, node, sizeof *node);
    id = ol_index_intern(&g->node_index, hash, node_matches, g, id, &g->error);
  }
  g->node_count += id == g->node_count;
  return id;
}

static inline ol_id add_leaf(ol_graph *g, ol_node leaf, ol_cell value) {
  return ol_write_node(g, leaf) ? keep_node(g, value) : OL_NONE;
}

ol_id ol_keep_written_node(ol_graph *g) {
  ol_node *node = &g->nodes[g->node_count];
  uint8_t stage = node->stage;
  bool masked = node->masked || node->op == OL_WHERE || node->op == OL_GATE ||
                node->op == OL_EMBED || node->op == OL_PUT;
  for (int i = 0; i < node->arity; i++) {
    const ol_node *input = &g->nodes[ol_input_of(g, g->node_count, i)];
    stage = input->stage > stage ? input->stage : stage;
    masked |= input->masked;
  }
  node->stage = stage;
  node->masked = masked && node->op != OL_STOP;
  return keep_node(g, (ol_cell){0});
}

ol_id ol_add_op(ol_graph *g, int op, ol_dtype dtype, const ol_shape *shape, ol_id a, ol_id b,
                int64_t attribute) {
  return ol_add_node(g, (ol_node){.op = (uint8_t)op,
                                  .dtype = dtype,
                                  .pattern = ol_dense_pattern(g, shape),
                                  .arity = (a != OL_NONE) + (b != OL_NONE),
                                  .in = {a, b},
                                  .attribute = attribute});
}

ol_id ol_typed_literal(ol_graph *g, ol_dtype dtype, ol_cell value) {
  return add_leaf(g, (ol_node){.op = OL_LITERAL, .dtype = dtype, .attribute = value.bits}, value);
}

ol_id ol_literal(ol_graph *g, double value) {
  return ol_typed_literal(g, OL_FLOAT64, (ol_cell){.real = value});
}

ol_id ol_number(ol_graph *g, ol_dtype dtype, ol_cell value) {
  return add_leaf(g, (ol_node){.op = OL_NUMBER, .dtype = dtype}, value);
}

ol_id ol_capture_data(ol_graph *g, ol_dtype dtype, const ol_shape *shape, const void *address,
                      ol_holding holding) {
  ol_node node = {.op = OL_CAPTURE, .dtype = dtype, .pattern = ol_dense_pattern(g, shape)};
  ol_id fresh = g->node_count;
  if (g->holding_count == g->holding_room &&
      reserve(g, &g->holdings, g->holding_count + 1, sizeof holding))
    g->holding_room = (int32_t)(ol_capacity(g->holdings) / sizeof holding);
  ol_id id = add_leaf(g, node, (ol_cell){.address = address});
  if (id == fresh)
    g->holdings[g->holding_count++] = holding;
  else
    holding.release(holding.object);
  return id;
}

ol_id ol_capture(ol_graph *g, const ol_tensor *t) {
  ol_dtype dtype = ol_tensor_dtype(t);
  const ol_window *window = &t->window;
  if (window->shape.rank == 0) {
    ol_cell value = {0};
    memcpy(&value, ol_tensor_data(t), ol_dtype_size(dtype));
    return ol_number(g, dtype, value);
  }
  /* With one more reference, a write to the tensor copies the buffer first. */
  t->storage->buffer->references++;
  ol_holding buffer = {t->storage->buffer, ol_buffer_release};
  if (ol_window_is_dense(window))
    return ol_capture_data(g, dtype, &window->shape, ol_tensor_data(t), buffer);
  int64_t span = 1; /* a tensor's strides are never negative */
  for (int d = 0; d < window->shape.rank; d++)
    span += (window->shape.dim[d] - 1) * window->stride[d];
  ol_id memory = ol_capture_data(g, dtype, OL_VECTOR_SHAPE(span), ol_tensor_data(t), buffer);
  return ol_add_node(g, (ol_node){.op = OL_VIEW,
                                  .dtype = dtype,
                                  .pattern = ol_pattern_for(g, window),
                                  .arity = 1,
                                  .in = {memory}});
}

ol_id ol_input(ol_graph *g, int position, ol_stage_of_node stage, ol_dtype dtype,
               const ol_shape *shape, const void *address) {
  ol_node node = {.op = OL_INPUT,
                  .dtype = dtype,
                  .stage = stage,
                  .pattern = ol_dense_pattern(g, shape),
                  .attribute = position};
  return add_leaf(g, node, (ol_cell){.address = address});
}
