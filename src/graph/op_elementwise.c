/* Elementwise nodes: types, broadcasting and simplification. Derivatives are in slopes.c. */
#include "graph/build.h"
#include "graph/slopes.h"
#include "graph/sweep.h"

#include <math.h>

enum { KEEPS_INT64_EXACT = true, KEEPS_INT64_REAL = false, KEEPS_INT64_LIBM = false };

static const struct {
  int8_t arity;
  bool keeps_int64;
} traits[] = {
#define OL_MAP(id, name, operands, kind, value) {operands, KEEPS_INT64_##kind},
#include "kernels/elementwise.def"
};

const ol_op ol_op_map = {.run = ol_sweep_alone, .pull = ol_pull_map};

int ol_map_arity(ol_map_op op) { return traits[op].arity; }

ol_dtype ol_promote(ol_dtype a, ol_dtype b) { return a == b ? a : OL_FLOAT64; }

static ol_dtype result_type(const ol_graph *g, ol_map_op op, const ol_id *in) {
  int of_tensors = -1, of_scalars = -1;
  for (int i = op == OL_WHERE; i < traits[op].arity; i++) {
    int *kind = ol_is_scalar(g, in[i]) ? &of_scalars : &of_tensors;
    *kind =
        (int)ol_promote(ol_dtype_of(g, in[i]), *kind < 0 ? ol_dtype_of(g, in[i]) : (ol_dtype)*kind);
  }
  if (op == OL_WHERE && of_tensors < 0 && !ol_is_scalar(g, in[0]))
    of_tensors = (int)ol_dtype_of(g, in[0]);
  int dtype = of_tensors < 0 ? of_scalars : of_tensors;
  bool stays_whole = traits[op].keeps_int64 && (of_scalars < 0 || of_scalars == OL_INT64);
  return dtype == OL_INT64 && !stays_whole ? OL_FLOAT64 : (ol_dtype)dtype;
}

static bool is_literal(const ol_graph *g, ol_id id, double value) {
  ol_cell cell = {g->nodes[id].attribute};
  ol_dtype dtype = ol_dtype_of(g, id);
  return g->nodes[id].op == OL_LITERAL &&
         (dtype == OL_FLOAT64 ? cell.real == value : dtype == OL_FLOAT32 && cell.single == value);
}

static ol_id fold_literals(ol_graph *g, ol_map_op op, const ol_id *in) {
  ol_cell values[3] = {{0}}, result = {0};
  for (int i = 0; i < traits[op].arity; i++) {
    if (g->nodes[in[i]].op != OL_LITERAL)
      return OL_NONE;
    values[i].bits = g->nodes[in[i]].attribute;
  }
  ol_dtype dtype = ol_dtype_of(g, in[0]);
  ol_map_kernels(dtype)->map[op](1, &result, &values[0], &values[1], &values[2], 0);
  return ol_typed_literal(g, dtype, result);
}

/* Squaring undoes the kink of |x| and of a norm, which the chain rule would not see at 0. */
static ol_id square_of_kink(ol_graph *g, ol_id x) {
  ol_node node = g->nodes[x];
  if (node.op == OL_CAST && g->nodes[node.in[0]].op == OL_ROOT)
    return ol_cast(g, g->nodes[node.in[0]].in[0], node.dtype);
  if (node.op == OL_ROOT)
    return node.in[0];
  return node.op == OL_ABS ? ol_times(g, node.in[0], node.in[0]) : OL_NONE;
}

static ol_id simplify_product(ol_graph *g, ol_id a, ol_id b) {
  if (is_literal(g, a, 1) || is_literal(g, b, 1))
    return is_literal(g, a, 1) ? b : a;
  if (a == b)
    return square_of_kink(g, a);
  ol_node left = g->nodes[a];
  if (left.op != OL_MUL || (left.in[0] != b && left.in[1] != b))
    return OL_NONE;
  ol_id square = square_of_kink(g, b); /* c * n * n */
  return square ? ol_times(g, left.in[left.in[0] == b], square) : OL_NONE;
}

/* A cheaper node with the same value, or OL_NONE. */
static ol_id simplify(ol_graph *g, ol_map_op op, const ol_id *in) {
  ol_node a = g->nodes[in[0]], b = g->nodes[in[1]];
  if (a.op == OL_LITERAL && op != OL_COPY) {
    ol_id folded = fold_literals(g, op, in);
    if (folded)
      return folded;
  }
  switch (op) {
  case OL_MUL:
    return simplify_product(g, in[0], in[1]);
  case OL_GATE:
    return is_literal(g, in[1], 1) ? in[0] : OL_NONE;
  case OL_ADD:
    if (b.op == OL_NEG)
      return ol_minus(g, in[0], b.in[0]);
    return a.op == OL_NEG ? ol_minus(g, in[1], a.in[0]) : OL_NONE;
  case OL_NEG:
    if (a.op == OL_MUL && a.pattern && ol_is_scalar(g, a.in[0]))
      return ol_times(g, ol_negate(g, a.in[0]), a.in[1]);
    return a.op == OL_NEG ? a.in[0] : OL_NONE;
  default:
    return OL_NONE;
  }
}

/* The operands have one type, and each is a scalar or has the shape of `pattern`. */
static ol_id add_map(ol_graph *g, ol_map_op op, const ol_id *in, int32_t pattern) {
  ol_id simpler = simplify(g, op, in);
  if (simpler)
    return simpler;
  return ol_add_node(g, (ol_node){.op = op,
                                  .dtype = ol_dtype_of(g, in[0]),
                                  .pattern = pattern,
                                  .arity = traits[op].arity,
                                  .in = {in[0], in[1], in[2]}});
}

/* Whether the operands can be used as they are, as nearly all in a scalar loop can. */
static bool operands_agree(const ol_graph *g, ol_map_op op, const ol_id *in) {
  const ol_node *first = &g->nodes[in[0]];
  for (int i = 1; i < traits[op].arity; i++)
    if (g->nodes[in[i]].pattern != first->pattern || g->nodes[in[i]].dtype != first->dtype)
      return false;
  return first->dtype != OL_INT64 && g->patterns[first->pattern].dense;
}

ol_id ol_map(ol_graph *g, ol_map_op op, ol_id a, ol_id b, ol_id c) {
  ol_id in[3] = {a, b, c};
  if (ol_failed(g))
    return OL_NONE;
  if (operands_agree(g, op, in))
    return add_map(g, op, in, g->nodes[a].pattern);
  ol_shape shape = ol_shape_of(g, a);
  for (int i = 1; i < traits[op].arity; i++) {
    const ol_shape *other = &ol_pattern_of(g, in[i])->window.shape;
    if (!ol_shape_broadcast(&shape, other, &shape))
      return ol_refuse(g, "shapes %s and %s do not broadcast together", ol_shape_text(&shape).text,
                       ol_shape_text(other).text);
  }
  ol_dtype dtype = result_type(g, op, in);
  if (op == OL_WHERE && ol_dtype_of(g, a) != dtype) { /* a cast could round the condition to 0 */
    in[0] = ol_binary(g, OL_EQ, a, ol_filled(g, ol_dtype_of(g, a), OL_SCALAR_SHAPE, 0));
    in[1] = c;
    in[2] = b;
  }
  bool all_scalars = true;
  for (int i = 0; i < traits[op].arity; i++) {
    in[i] = ol_cast(g, ol_repeated_scalar(g, in[i]), dtype);
    if (!ol_is_scalar(g, in[i])) {
      in[i] = ol_broadcast(g, ol_untransposed(g, in[i]), &shape);
      all_scalars = false;
    }
  }
  return ol_broadcast(g, add_map(g, op, in, all_scalars ? 0 : ol_dense_pattern(g, &shape)), &shape);
}

ol_id ol_only_where(ol_graph *g, ol_id condition, ol_id a) {
  return ol_map(g, OL_WHERE, condition, a, ol_filled(g, ol_dtype_of(g, a), OL_SCALAR_SHAPE, 0));
}

static ol_id whole_power(ol_graph *g, ol_id base, int exponent) {
  if (exponent == 1)
    return base;
  ol_id even = whole_power(g, ol_times(g, base, base), exponent / 2);
  return exponent % 2 ? ol_times(g, even, base) : even;
}

ol_id ol_power(ol_graph *g, ol_id base, double exponent) {
  /* Past this, repeated products round noticeably worse than pow. */
  enum { LARGEST_BY_PRODUCTS = 16 };
  base = ol_as_real(g, base);
  if (exponent == 0) {
    ol_shape shape = ol_shape_of(g, base);
    return ol_filled(g, ol_dtype_of(g, base), &shape, 1);
  }
  if (exponent == 0.5)
    return ol_unary(g, OL_SQRT, base);
  if (exponent != floor(exponent) || fabs(exponent) > LARGEST_BY_PRODUCTS)
    return ol_binary(g, OL_POW, base, ol_number(g, OL_FLOAT64, (ol_cell){.real = exponent}));
  ol_id power = whole_power(g, base, (int)fabs(exponent));
  return exponent > 0 ? power : ol_over(g, ol_literal(g, 1), power);
}
