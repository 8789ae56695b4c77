/* The graph of a computation. Nodes come after their inputs, and equal nodes are merged.
 *
 * Building never fails on the spot: the first failure stays in `error`, and from then on every
 * call gives OL_NONE, so a derivative rule is one expression with no checks. Adding a node may move
 * the arrays, so copy what you read from them. */
#pragma once

#include "graph/index.h"
#include "kernels/elementwise.h"

typedef int32_t ol_id;
#define OL_NONE 0

/* The elementwise operations come first, as ol_map_op. */
enum {
  OL_LAST_MAP = OL_MAP_COUNT - 1,
#define OL_OP(id, row) OL_##id,
#include "graph/ops.def"
#undef OL_OP
  OL_OP_COUNT
};

/* What a node depends on, and so when it must be computed again. */
typedef enum { OL_CONSTANT, OL_AT_POINT, OL_PER_DIRECTION, OL_STAGE_COUNT } ol_stage_of_node;

typedef struct {
  uint8_t op, dtype, stage;
  bool masked;     /* may hold zeros that stand for "no dependence", as after `where` */
  int32_t pattern; /* dense, unless it is a VIEW; 0 is the scalar's */
  int32_t arity;
  ol_id in[3]; /* for EMBED, in[0] is its first entry in `pieces` */
  int64_t attribute;
} ol_node;

typedef struct {
  ol_id node;
  int32_t pattern;
  int64_t offset;
} ol_piece;

/* A shape with strides, kept once in each graph. */
typedef struct {
  ol_window window; /* offset 0 */
  int64_t size;
  bool dense;
} ol_pattern;

/* A scalar of any type, or where a tensor is. */
typedef union {
  int64_t bits;
  double real;
  float single;
  const void *address; /* INPUT and CAPTURE */
  ol_storage *storage; /* a tensor that was computed */
} ol_cell;

typedef struct {
  int32_t line;
  uint16_t source;       /* from 1, in the recording's list; 0 is unknown */
  uint16_t derived_from; /* 1 + the operation whose derivative it is part of, or 0 */
} ol_origin;

/* What a node has besides its structure. */
typedef struct {
  ol_cell value;
  ol_origin origin;
} ol_note;

typedef struct {
  void *object;
  void (*release)(void *object);
} ol_holding;

/* It starts as {0}, followed by ol_graph_reset. */
typedef struct ol_graph {
  ol_node *nodes;
  ol_note *notes;
  ol_pattern *patterns;
  ol_piece *pieces;
  ol_holding *holdings; /* what captures keep alive */
  int32_t node_count, pattern_count, piece_count, holding_count;
  int32_t node_room, holding_room;
  ol_index node_index, pattern_index;
  bool fleeting;   /* it holds one operation at a time, so equal nodes are not worth merging */
  ol_origin here;  /* the origin of the nodes to come */
  ol_id evaluated; /* nodes below this have their values */
  ol_error error;
} ol_graph;

/* Empties the graph for another use, keeping its arrays. Test ol_failed before building on it. */
void ol_graph_reset(ol_graph *g);
void ol_graph_free(ol_graph *g);
/* Copies the structure and the leaves' values into an empty graph. It holds no captures alive. */
ol_status ol_graph_clone(const ol_graph *g, ol_graph *clone, ol_error *err);
uint64_t ol_graph_hash(const ol_graph *g);
bool ol_graph_same_structure(const ol_graph *a, const ol_graph *b);
size_t ol_graph_bytes(const ol_graph *g);
/* Drops the tensors that were computed. */
void ol_graph_forget_values(ol_graph *g);

static inline bool ol_failed(const ol_graph *g) { return g->error.status != OL_OK; }
ol_status ol_graph_check(const ol_graph *g, ol_error *err);
/* Records misuse, unless something failed before, and gives OL_NONE. */
ol_id ol_refuse(ol_graph *g, const char *format, ...) __attribute__((format(printf, 2, 3)));

int32_t ol_pattern_for(ol_graph *g, const ol_window *window);
int32_t ol_dense_pattern(ol_graph *g, const ol_shape *shape);

/* The steps of ol_add_node. They are apart so that the node is built in its place: one passed
 * through memory is read back before its bytes have arrived, which stalls the processor. */
bool ol_make_room_for_node(ol_graph *g);
ol_id ol_keep_written_node(ol_graph *g);
static inline bool ol_write_node(ol_graph *g, ol_node node) {
  if (ol_failed(g) || (g->node_count == g->node_room && !ol_make_room_for_node(g)))
    return false;
  g->nodes[g->node_count] = node;
  return true;
}

/* Adds a node whose stage and mask follow from its inputs, or finds its equal. */
static inline ol_id ol_add_node(ol_graph *g, ol_node node) {
  return ol_write_node(g, node) ? ol_keep_written_node(g) : OL_NONE;
}
/* The common case: a dense result of up to two inputs. */
ol_id ol_add_op(ol_graph *g, int op, ol_dtype dtype, const ol_shape *shape, ol_id a, ol_id b,
                int64_t attribute);

/* Leaves. Derivative rules use only literals, since a plan serves many recordings. */
ol_id ol_literal(ol_graph *g, double value);
ol_id ol_typed_literal(ol_graph *g, ol_dtype dtype, ol_cell value);
ol_id ol_number(ol_graph *g, ol_dtype dtype, ol_cell value);
/* The present values of a plain tensor. */
ol_id ol_capture(ol_graph *g, const ol_tensor *t);
/* Takes over one reference to `holding`. Steps find `address` as the operand's data. */
ol_id ol_capture_data(ol_graph *g, ol_dtype dtype, const ol_shape *shape, const void *address,
                      ol_holding holding);
/* Its rank is at least 1. `address` may be NULL if the graph will not be evaluated. */
ol_id ol_input(ol_graph *g, int position, ol_stage_of_node stage, ol_dtype dtype,
               const ol_shape *shape, const void *address);

static inline const ol_pattern *ol_pattern_of(const ol_graph *g, ol_id id) {
  return &g->patterns[g->nodes[id].pattern];
}
static inline ol_shape ol_shape_of(const ol_graph *g, ol_id id) {
  return ol_pattern_of(g, id)->window.shape;
}
static inline int ol_rank_of(const ol_graph *g, ol_id id) {
  return ol_pattern_of(g, id)->window.shape.rank;
}
static inline int64_t ol_size_of(const ol_graph *g, ol_id id) { return ol_pattern_of(g, id)->size; }
static inline ol_dtype ol_dtype_of(const ol_graph *g, ol_id id) { return g->nodes[id].dtype; }
static inline bool ol_is_scalar(const ol_graph *g, ol_id id) { return g->nodes[id].pattern == 0; }

static inline ol_id ol_input_of(const ol_graph *g, ol_id id, int i) {
  const ol_node *node = &g->nodes[id];
  return node->op == OL_EMBED ? g->pieces[node->in[0] + i].node : node->in[i];
}

static inline bool ol_is_leaf(int op) { return op >= OL_LITERAL && op <= OL_INPUT; }
static inline bool ol_is_alias(int op) { return op >= OL_VIEW && op <= OL_STOP; }

/* The node whose memory `id` looks at, and how many elements into it `id` starts. */
static inline ol_id ol_root_of(const ol_graph *g, ol_id id, int64_t *shift) {
  for (*shift = 0; ol_is_alias(g->nodes[id].op); id = g->nodes[id].in[0])
    if (g->nodes[id].op == OL_VIEW)
      *shift += g->nodes[id].attribute;
  return id;
}
