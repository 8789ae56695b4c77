#include "graph/domain.h"

typedef enum {
  UNKNOWN,
  SMOOTH,   /* finite for finite operands; NaN in an operand reaches the gradient */
  HIDING,   /* finite too, but it may cut an operand off from the gradient */
  TELLING,  /* where its value is not finite, neither is its slope */
  LOGARITHM /* the same, unless its operand is negative */
} behaviour;

static const behaviour behaviours[OL_OP_COUNT] = {
    [OL_ADD] = SMOOTH,        [OL_SUB] = SMOOTH,     [OL_MUL] = SMOOTH,     [OL_NEG] = SMOOTH,
    [OL_COPY] = SMOOTH,       [OL_ABS] = SMOOTH,     [OL_EXP] = SMOOTH,     [OL_EXPM1] = SMOOTH,
    [OL_SIN] = SMOOTH,        [OL_COS] = SMOOTH,     [OL_ATAN] = SMOOTH,    [OL_SINH] = SMOOTH,
    [OL_COSH] = SMOOTH,       [OL_TANH] = SMOOTH,    [OL_ERF] = SMOOTH,     [OL_SIGMOID] = SMOOTH,
    [OL_SOFTPLUS] = SMOOTH,   [OL_ROOT] = SMOOTH,    [OL_INPUT] = SMOOTH,   [OL_VIEW] = SMOOTH,
    [OL_MARK] = SMOOTH,       [OL_EMBED] = SMOOTH,   [OL_CAST] = SMOOTH,    [OL_SUM] = SMOOTH,
    [OL_CUMSUM] = SMOOTH,     [OL_MATMUL] = SMOOTH,  [OL_SIGN] = HIDING,    [OL_FLOOR] = HIDING,
    [OL_RELU] = HIDING,       [OL_MAXIMUM] = HIDING, [OL_MINIMUM] = HIDING, [OL_CLAMP] = HIDING,
    [OL_LT] = HIDING,         [OL_LE] = HIDING,      [OL_EQ] = HIDING,      [OL_WHERE] = HIDING,
    [OL_STOP] = HIDING,       [OL_MAX] = HIDING,     [OL_MIN] = HIDING,     [OL_TAKE] = HIDING,
    [OL_SPARSE_DOT] = HIDING, [OL_DIV] = TELLING,    [OL_SQRT] = TELLING,   [OL_LOG] = LOGARITHM,
    [OL_LOG1P] = LOGARITHM,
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
  bool hides = false, restricts = false;
  for (ol_id id = 1; id < g->node_count; id++) {
    const ol_node *node = &g->nodes[id];
    if (node->stage == OL_CONSTANT ||
        (node->op == OL_DIV && g->nodes[node->in[1]].stage == OL_CONSTANT))
      continue;
    behaviour own = behaviours[node->op];
    if (own == UNKNOWN || (own == LOGARITHM && !is_never_negative(g, node->in[0], DEPTH)))
      return false;
    hides |= own == HIDING;
    restricts |= own >= TELLING;
  }
  return !(hides && restricts);
}
