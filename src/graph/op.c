#include "graph/op.h"

const ol_op ol_op_leaf = {.name = "a constant"};

const ol_op *ol_op_row(int op) {
  static const ol_op *const rows[OL_OP_COUNT] = {
#define OL_OP(id, row) [OL_##id] = &(row),
#include "graph/ops.def"
  };
  return op < OL_MAP_COUNT ? &ol_op_map : rows[op];
}

const char *ol_op_name(int op) {
  static const char *const names[] = {
#define OL_MAP(id, name, operands, kind, value) name,
#include "kernels/elementwise.def"
  };
  return op < OL_MAP_COUNT ? names[op] : ol_op_row(op)->name;
}

ol_place ol_locate(ol_locator *locator, ol_id id) {
  int64_t shift;
  ol_place place = locator->place_of(locator, ol_root_of(locator->graph, id, &shift));
  place.offset += shift * (int64_t)ol_dtype_size(ol_dtype_of(locator->graph, id));
  return place;
}

void ol_make_operand(ol_locator *locator, ol_id id, ol_operand *operand) {
  operand->place = ol_locate(locator, id);
  operand->dtype = ol_dtype_of(locator->graph, id);
  operand->pattern = *ol_pattern_of(locator->graph, id);
}

void ol_make_step(ol_locator *locator, ol_id id, ol_pool *pool, ol_op_step *step) {
  const ol_node *node = &locator->graph->nodes[id];
  const ol_op *row = ol_op_row(node->op);
  step->op = node->op;
  step->arity = node->op == OL_EMBED ? 0 : node->arity;
  step->attribute = node->attribute;
  step->squares = node->in[0] == node->in[1];
  ol_make_operand(locator, id, &step->out);
  for (int i = 0; i < step->arity; i++)
    ol_make_operand(locator, node->in[i], &step->in[i]);
  step->detail = row->prepare ? row->prepare(locator, id, pool) : NULL;
}

void ol_frame_free(ol_frame *frame) {
  if (frame->lapack.block)
    ol_scratch_free(&frame->lapack);
  ol_free(frame->room);
  frame->room = NULL;
}

double ol_work_of(const ol_graph *g, ol_id id) {
  const ol_node *node = &g->nodes[id];
  if (ol_is_leaf(node->op) || ol_is_alias(node->op))
    return 0;
  if (ol_op_row(node->op)->work)
    return ol_op_row(node->op)->work(g, id);
  return (double)ol_max(ol_size_of(g, id), node->arity ? ol_size_of(g, ol_input_of(g, id, 0)) : 0);
}
