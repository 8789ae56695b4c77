#include "graph/domain.h"

/* Where one of these has a value that is not finite, short of overflow, so has its slope, and it
 * passes on that of its operands. `where`, `max` and the like can pick an infinity, or hide one. */
static const bool telling[OL_OP_COUNT] = {
    [OL_ADD] = true,      [OL_SUB] = true,    [OL_MUL] = true,   [OL_NEG] = true,
    [OL_COPY] = true,     [OL_ABS] = true,    [OL_EXP] = true,   [OL_EXPM1] = true,
    [OL_SIN] = true,      [OL_COS] = true,    [OL_ATAN] = true,  [OL_SINH] = true,
    [OL_COSH] = true,     [OL_TANH] = true,   [OL_ERF] = true,   [OL_SIGMOID] = true,
    [OL_SOFTPLUS] = true, [OL_ROOT] = true,   [OL_INPUT] = true, [OL_VIEW] = true,
    [OL_MARK] = true,     [OL_EMBED] = true,  [OL_CAST] = true,  [OL_SUM] = true,
    [OL_CUMSUM] = true,   [OL_MATMUL] = true, [OL_DIV] = true,   [OL_SQRT] = true,
};

/* It looks only a few operations deep, which covers log(1 + r^2) and log(1 + exp(z)). */
static bool is_never_negative(const ol_graph *g, ol_id id, int depth) {
  const ol_node *node = &g->nodes[id];
  if (node->op == OL_LITERAL || node->op == OL_NUMBER)
    return node->dtype == OL_FLOAT64 && g->notes[id].value.real >= 0;
  if (node->op == OL_EXP || node->op == OL_COSH || node->op == OL_ABS || node->op == OL_SQRT ||
      node->op == OL_SIGMOID || (node->op == OL_MUL && node->in[0] == node->in[1]))
    return true;
  bool keeps_sign = node->op == OL_ADD || node->op == OL_MUL || node->op == OL_DIV ||
                    node->op == OL_SUM || node->op == OL_VIEW;
  for (int i = 0; keeps_sign && i < node->arity; i++)
    keeps_sign = depth > 0 && is_never_negative(g, node->in[i], depth - 1);
  return keeps_sign;
}

bool ol_gradient_shows_domain(const ol_graph *g) {
  enum { DEPTH = 4 };
  for (ol_id id = 1; id < g->node_count; id++) {
    const ol_node *node = &g->nodes[id];
    if (node->stage == OL_CONSTANT || telling[node->op])
      continue;
    if ((node->op != OL_LOG && node->op != OL_LOG1P) || !is_never_negative(g, node->in[0], DEPTH))
      return false;
  }
  return true;
}
