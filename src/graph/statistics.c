/* Reductions that are written in other operations, and so get their derivatives from them. */
#include "graph/build.h"

#include <math.h>

static int64_t length_along(const ol_graph *g, ol_id x, int dim) {
  return dim == OL_ALL_DIMS ? ol_size_of(g, x) : ol_shape_of(g, x).dim[dim];
}

ol_id ol_mean(ol_graph *g, ol_id x, int dim) {
  return ol_over(g, ol_reduce(g, OL_SUM, ol_as_real(g, x), dim),
                 ol_literal(g, (double)length_along(g, x, dim)));
}

static ol_id is_finite(ol_graph *g, ol_id x) {
  return ol_binary(g, OL_LT, ol_unary(g, OL_ABS, x), ol_literal(g, INFINITY));
}

/* The largest entries, or 0 where those are not finite. */
static ol_id safe_shift(ol_graph *g, ol_id x, int dim) {
  if (length_along(g, x, dim) == 0)
    return ol_reduce(g, OL_SUM, x, dim);
  ol_id largest = ol_stop(g, ol_reduce(g, OL_MAX, x, dim));
  ol_id shift = ol_only_where(g, is_finite(g, largest), largest);
  return ol_stop(g, ol_cast(g, shift, ol_dtype_of(g, x)));
}

ol_id ol_scaled_norm(ol_graph *g, ol_id x, double p, int dim) {
  ol_id size = ol_unary(g, OL_ABS, ol_as_real(g, x));
  ol_id largest = safe_shift(g, size, dim);
  ol_id scale = ol_stop(g, ol_map(g, OL_WHERE, largest, largest, ol_literal(g, 1)));
  scale = ol_cast(g, scale, ol_dtype_of(g, size));
  ol_id scaled = ol_over(g, size, ol_keep_dims(g, scale, size, dim));
  ol_id sum = ol_reduce(g, OL_SUM, ol_power(g, scaled, p), dim);
  /* The mask gives the slope 0 at the origin, as the Euclidean norm has. */
  return ol_only_where(g, sum, ol_times(g, scale, ol_power(g, sum, 1 / p)));
}

ol_id ol_p_norm(ol_graph *g, ol_id x, double p, int dim) {
  x = ol_as_real(g, dim == OL_ALL_DIMS ? ol_in_memory_order(g, x) : x);
  if (p == 2 || length_along(g, x, dim) == 0)
    return ol_unary(g, OL_ROOT, ol_reduce(g, OL_SUM, ol_times(g, x, x), dim));
  if (p != 0 && p != 1 && !isinf(p))
    return ol_scaled_norm(g, x, p, dim);
  ol_id size = ol_unary(g, OL_ABS, x);
  return ol_reduce(g, isinf(p) ? OL_MAX : OL_SUM, p == 0 ? ol_unary(g, OL_SIGN, size) : size, dim);
}

static ol_id shifted_exp(ol_graph *g, ol_id x, ol_id shift, int dim) {
  return ol_unary(g, OL_EXP, ol_minus(g, x, ol_keep_dims(g, shift, x, dim)));
}

ol_id ol_logsumexp(ol_graph *g, ol_id x, int dim) {
  x = ol_as_real(g, x);
  ol_id shift = safe_shift(g, x, dim);
  ol_id sum = ol_reduce(g, OL_SUM, shifted_exp(g, x, shift, dim), dim);
  /* Where all entries are -inf, the sum is 0, and its logarithm must not pass on its slope. */
  ol_id empty = ol_binary(g, OL_EQ, sum, ol_literal(g, 0));
  ol_id offset = ol_map(g, OL_WHERE, empty, ol_literal(g, -INFINITY), shift);
  return ol_plus(g, ol_unary(g, OL_LOG, ol_plus(g, sum, empty)), ol_stop(g, offset));
}

ol_id ol_softmax(ol_graph *g, ol_id x, int dim) {
  x = ol_as_real(g, x);
  ol_id weights = shifted_exp(g, x, safe_shift(g, x, dim), dim);
  return ol_over(g, weights, ol_keep_dims(g, ol_reduce(g, OL_SUM, weights, dim), x, dim));
}
