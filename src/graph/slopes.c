#include "graph/slopes.h"

#include "graph/build.h"

#include <math.h>

ol_id ol_chain(ol_graph *g, ol_id cotangent, ol_id slope) {
  ol_node node = g->nodes[cotangent];
  if (node.masked)
    return ol_binary(g, OL_GATE, cotangent, slope);
  if (!ol_is_scalar(g, slope) || !node.pattern)
    return ol_times(g, cotangent, slope);
  /* Scalars go first and gather there, so a run of scalings is one pass. */
  if (node.op == OL_MUL && ol_is_scalar(g, node.in[0]))
    return ol_times(g, ol_times(g, node.in[0], slope), node.in[1]);
  return ol_times(g, slope, cotangent);
}

static ol_id chain_over(ol_graph *g, ol_id cotangent, ol_id divisor) {
  if (g->nodes[cotangent].masked || ol_is_scalar(g, divisor) > ol_is_scalar(g, cotangent))
    return ol_chain(g, cotangent, ol_over(g, ol_literal(g, 1), divisor));
  return ol_over(g, cotangent, divisor);
}

static ol_id scaled(ol_graph *g, ol_id cotangent, double factor) {
  return ol_chain(g, cotangent, ol_literal(g, factor));
}

static ol_id square(ol_graph *g, ol_id x) { return ol_times(g, x, x); }
static ol_id one_plus(ol_graph *g, ol_id x) { return ol_plus(g, ol_literal(g, 1), x); }
static ol_id one_minus(ol_graph *g, ol_id x) { return ol_minus(g, ol_literal(g, 1), x); }

/* All to the winner, and half to each at a tie. */
static ol_id share_if_greater(ol_graph *g, ol_id cotangent, ol_id a, ol_id b) {
  ol_id tie = ol_only_where(g, ol_binary(g, OL_EQ, a, b), scaled(g, cotangent, 0.5));
  return ol_map(g, OL_WHERE, ol_binary(g, OL_LT, b, a), cotangent, tie);
}

/* y = op(x). */
static ol_id pull_unary(ol_graph *g, ol_map_op op, ol_id x, ol_id y, ol_id cotangent) {
  switch (op) {
  case OL_COPY:
    return cotangent;
  case OL_NEG:
    return ol_negate(g, cotangent);
  case OL_ABS:
    return ol_chain(g, cotangent, ol_unary(g, OL_SIGN, x));
  case OL_RELU:
    return ol_only_where(g, y, cotangent);
  case OL_SQRT:
    return chain_over(g, scaled(g, cotangent, 0.5), y);
  case OL_ROOT:
    return ol_chain(g, cotangent, ol_unary(g, OL_ROOT_SLOPE, y));
  case OL_ROOT_SLOPE:
    return chain_over(g, scaled(g, cotangent, -0.5), square(g, x));
  case OL_EXP:
    return ol_chain(g, cotangent, y);
  case OL_EXPM1:
    return ol_chain(g, cotangent, ol_unary(g, OL_EXP, x));
  case OL_LOG:
    return chain_over(g, cotangent, x);
  case OL_LOG2:
    return chain_over(g, scaled(g, cotangent, M_LOG2E), x);
  case OL_LOG10:
    return chain_over(g, scaled(g, cotangent, M_LOG10E), x);
  case OL_LOG1P:
    return chain_over(g, cotangent, one_plus(g, x));
  case OL_SIN:
    return ol_chain(g, cotangent, ol_unary(g, OL_COS, x));
  case OL_COS:
    return ol_chain(g, ol_negate(g, cotangent), ol_unary(g, OL_SIN, x));
  case OL_TAN:
    return ol_chain(g, cotangent, one_plus(g, square(g, y)));
  case OL_ASIN:
  case OL_ACOS:
    return chain_over(g, op == OL_ASIN ? cotangent : ol_negate(g, cotangent),
                      ol_unary(g, OL_SQRT, ol_times(g, one_minus(g, x), one_plus(g, x))));
  case OL_ATAN:
    return chain_over(g, cotangent, one_plus(g, square(g, x)));
  case OL_SINH:
    return ol_chain(g, cotangent, ol_unary(g, OL_COSH, x));
  case OL_COSH:
    return ol_chain(g, cotangent, ol_unary(g, OL_SINH, x));
  case OL_TANH:
    return ol_chain(g, cotangent, one_minus(g, square(g, y)));
  case OL_ERF:
    return ol_chain(g, scaled(g, cotangent, M_2_SQRTPI),
                    ol_unary(g, OL_EXP, ol_negate(g, square(g, x))));
  case OL_LGAMMA:
    return ol_chain(g, cotangent, ol_binary(g, OL_POLYGAMMA, x, ol_literal(g, 0)));
  case OL_SIGMOID:
    return ol_chain(g, cotangent, ol_times(g, y, one_minus(g, y)));
  case OL_SOFTPLUS:
    return ol_chain(g, cotangent, ol_unary(g, OL_SIGMOID, x));
  default: /* the steps: sign and floor */
    return OL_NONE;
  }
}

/* y = op(a, b), for input i. */
static ol_id pull_binary(ol_graph *g, ol_map_op op, ol_id a, ol_id b, ol_id y, int i,
                         ol_id cotangent) {
  ol_id own = i ? b : a, other = i ? a : b;
  switch (op) {
  case OL_ADD:
    return cotangent;
  case OL_SUB:
    return i ? ol_negate(g, cotangent) : cotangent;
  case OL_MUL:
    if (a == b)
      return i ? OL_NONE : ol_chain(g, scaled(g, cotangent, 2), a);
    return ol_chain(g, cotangent, other);
  case OL_GATE:
    return ol_binary(g, OL_GATE, cotangent, other);
  case OL_DIV:
    cotangent = chain_over(g, cotangent, b);
    return i ? ol_negate(g, ol_chain(g, cotangent, y)) : cotangent;
  case OL_POW: /* gated, for 0^0 and 0^b */
    return ol_chain(
        g, cotangent,
        i ? ol_binary(g, OL_GATE, y, ol_unary(g, OL_LOG, a))
          : ol_binary(g, OL_GATE, b, ol_binary(g, OL_POW, a, ol_minus(g, b, ol_literal(g, 1)))));
  case OL_MOD:
    return i ? ol_chain(g, ol_negate(g, cotangent), ol_unary(g, OL_FLOOR, ol_over(g, a, b)))
             : cotangent;
  case OL_ATAN2:
    return ol_chain(g, chain_over(g, cotangent, ol_plus(g, square(g, a), square(g, b))),
                    i ? ol_negate(g, a) : b);
  case OL_POLYGAMMA: /* b is the order */
    return i ? OL_NONE : ol_chain(g, cotangent, ol_binary(g, OL_POLYGAMMA, a, one_plus(g, b)));
  case OL_MAXIMUM:
    return share_if_greater(g, cotangent, own, other);
  case OL_MINIMUM:
    return share_if_greater(g, cotangent, other, own);
  default: /* the comparisons */
    return OL_NONE;
  }
}

static ol_id only_unless(ol_graph *g, ol_id condition, ol_id a) {
  return ol_map(g, OL_WHERE, condition, ol_literal(g, 0), a);
}

/* All goes to the operand that was chosen, which on a bound is the value itself. */
static ol_id pull_clamp(ol_graph *g, const ol_id in[3], int i, ol_id cotangent) {
  ol_id below = ol_binary(g, OL_LT, in[0], in[1]);
  ol_id above = ol_binary(g, OL_LT, in[2], ol_map(g, OL_WHERE, below, in[1], in[0]));
  if (i == 2)
    return ol_only_where(g, above, cotangent);
  cotangent = only_unless(g, above, cotangent);
  return i == 1 ? ol_only_where(g, below, cotangent) : only_unless(g, below, cotangent);
}

ol_id ol_pull_map(ol_graph *g, ol_id id, int i, ol_id cotangent) {
  ol_node node = g->nodes[id];
  ol_id pulled = OL_NONE;
  if (node.arity == 1)
    pulled = pull_unary(g, node.op, node.in[0], id, cotangent);
  else if (node.arity == 2)
    pulled = pull_binary(g, node.op, node.in[0], node.in[1], id, i, cotangent);
  else if (node.op == OL_CLAMP)
    pulled = pull_clamp(g, node.in, i, cotangent);
  else if (i == 1)
    pulled = ol_only_where(g, node.in[0], cotangent);
  else if (i == 2)
    pulled = only_unless(g, node.in[0], cotangent);
  return pulled && ol_is_scalar(g, node.in[i]) ? ol_total(g, pulled) : pulled;
}
