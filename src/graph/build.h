/* Operations on a graph's nodes. Each checks its shapes, and refuses through the graph. Dimensions
 * and positions count from 0 and are in range, but index tensors count from 1, as users' do. */
#pragma once

#include "core/sparse.h"
#include "graph/graph.h"

/* Elementwise (op_elementwise.c). Operands broadcast, and a scalar never widens a tensor. */

ol_id ol_map(ol_graph *g, ol_map_op op, ol_id a, ol_id b, ol_id c);
int ol_map_arity(ol_map_op op);
/* A power whose exponent is known, which small whole exponents make part of the structure. */
ol_id ol_power(ol_graph *g, ol_id base, double exponent);
ol_dtype ol_promote(ol_dtype a, ol_dtype b);

static inline ol_id ol_unary(ol_graph *g, ol_map_op op, ol_id a) {
  return ol_map(g, op, a, OL_NONE, OL_NONE);
}
static inline ol_id ol_binary(ol_graph *g, ol_map_op op, ol_id a, ol_id b) {
  return ol_map(g, op, a, b, OL_NONE);
}
static inline ol_id ol_plus(ol_graph *g, ol_id a, ol_id b) { return ol_binary(g, OL_ADD, a, b); }
static inline ol_id ol_minus(ol_graph *g, ol_id a, ol_id b) { return ol_binary(g, OL_SUB, a, b); }
static inline ol_id ol_times(ol_graph *g, ol_id a, ol_id b) { return ol_binary(g, OL_MUL, a, b); }
static inline ol_id ol_over(ol_graph *g, ol_id a, ol_id b) { return ol_binary(g, OL_DIV, a, b); }
static inline ol_id ol_negate(ol_graph *g, ol_id a) { return ol_unary(g, OL_NEG, a); }
/* `a` where the condition is not 0, and 0 elsewhere. */
ol_id ol_only_where(ol_graph *g, ol_id condition, ol_id a);

/* Views and types (op_view.c). */

/* A window over the elements of `x` in row-major order. */
ol_id ol_view(ol_graph *g, ol_id x, const ol_window *window);
/* To change a view without a copy: get its window, edit that, and give it back. */
ol_window ol_window_of(const ol_graph *g, ol_id x);
ol_id ol_with_window(ol_graph *g, ol_id x, const ol_window *window);
/* The scalar that `x` repeats everywhere, or else `x`. */
ol_id ol_repeated_scalar(ol_graph *g, ol_id x);

/* A dense copy in memory of its own, made no earlier than `stage`. */
ol_id ol_copied(ol_graph *g, ol_id x, ol_stage_of_node stage);
/* A dense copy if `x` is a large transposed matrix, and otherwise `x`. The copy goes in tiles,
 * where a sweep would go down whole columns and miss the cache at each element. */
ol_id ol_untransposed(ol_graph *g, ol_id x);
ol_id ol_make_dense(ol_graph *g, ol_id x);
/* A dense copy, unless ol_window_lines can take `x` along `dim` where it is. */
ol_id ol_as_lines(ol_graph *g, ol_id x, int dim);
ol_id ol_reshape(ol_graph *g, ol_id x, const ol_shape *shape);
ol_id ol_flat(ol_graph *g, ol_id x);
ol_id ol_broadcast(ol_graph *g, ol_id x, const ol_shape *shape);
ol_id ol_narrow(ol_graph *g, ol_id x, int dim, int64_t first, int64_t count);
ol_id ol_select(ol_graph *g, ol_id x, int dim, int64_t position);
ol_id ol_insert_dim(ol_graph *g, ol_id x, int dim);
ol_id ol_swap_dims(ol_graph *g, ol_id x, int a, int b);
ol_id ol_reverse(ol_graph *g, ol_id x, int dim);
/* Undoes any transposition, for work in which the order of the elements does not matter. */
ol_id ol_in_memory_order(ol_graph *g, ol_id x);
static inline ol_id ol_transposed(ol_graph *g, ol_id x) { return ol_swap_dims(g, x, 0, 1); }

ol_id ol_cast(ol_graph *g, ol_id x, ol_dtype dtype);
/* As float64 if it is int64. */
ol_id ol_as_real(ol_graph *g, ol_id x);
ol_id ol_filled(ol_graph *g, ol_dtype dtype, const ol_shape *shape, double value);
/* 1, 2, ..., count, as float64. */
ol_id ol_iota(ol_graph *g, int64_t count);
ol_id ol_mark(ol_graph *g, ol_id x);
ol_id ol_stop(ol_graph *g, ol_id x);

/* Assembling (op_embed.c). */

/* The piece that puts `x` in `window`, which has its shape. */
ol_piece ol_piece_at(ol_graph *g, ol_id x, const ol_window *window);
/* The pieces have the type `dtype`, and are added where they overlap, unless `disjoint`. */
ol_id ol_embed(ol_graph *g, ol_dtype dtype, const ol_shape *shape, const ol_piece *pieces,
               int64_t count, bool disjoint);
/* Whether a node is an EMBED whose pieces cover it once. */
bool ol_is_tiling(const ol_graph *g, ol_id id);
/* Joins `parts` along `dim`. It uses each piece's node, and overwrites the rest. */
ol_id ol_concat(ol_graph *g, ol_piece *parts, int64_t count, int dim);
/* A vector's diagonal matrix, or a matrix's diagonal. */
ol_id ol_diagonal(ol_graph *g, ol_id x);

/* Indexing (op_take.c) and sorting (op_sort.c). */

ol_id ol_take(ol_graph *g, ol_id x, ol_id indices, int dim);
/* The transpose of that: zeros of `shape`, to which each part of `x` is added at its index. */
ol_id ol_put(ol_graph *g, ol_id x, ol_id indices, int dim, const ol_shape *shape);
ol_id ol_sort(ol_graph *g, ol_id x, int dim);
ol_id ol_one_hot(ol_graph *g, ol_id x, int64_t classes);

/* Reductions (op_reduce.c). They drop `dim`, which may be OL_ALL_DIMS. */

enum { OL_ALL_DIMS = -1 };
/* `op` is OL_SUM, OL_MAX, OL_MIN, OL_PROD, OL_ARGMAX or OL_ARGMIN. */
ol_id ol_reduce(ol_graph *g, int op, ol_id x, int dim);
static inline ol_id ol_total(ol_graph *g, ol_id x) { return ol_reduce(g, OL_SUM, x, OL_ALL_DIMS); }
/* Gives a reduction of `x` the rank of `x` again. */
ol_id ol_keep_dims(ol_graph *g, ol_id reduced, ol_id x, int dim);
ol_id ol_cumsum(ol_graph *g, ol_id x, int dim);

/* Reductions that are written in the others (statistics.c). */

ol_id ol_mean(ol_graph *g, ol_id x, int dim);
ol_id ol_p_norm(ol_graph *g, ol_id x, double p, int dim);
/* The same for a finite p above 0, scaled by the largest entry so that no power overflows or
 * vanishes. The Euclidean norm above saves that pass. */
ol_id ol_scaled_norm(ol_graph *g, ol_id x, double p, int dim);
ol_id ol_logsumexp(ol_graph *g, ol_id x, int dim);
ol_id ol_softmax(ol_graph *g, ol_id x, int dim);

/* Products (op_matmul.c, op_sparse.c) and factorizations (op_linalg.c). */

/* NumPy's `@`. */
ol_id ol_matmul(ol_graph *g, ol_id a, ol_id b);
/* In float64. The graph keeps a reference to the matrix. */
ol_id ol_sparse_times(ol_graph *g, const ol_sparse *a, ol_id matrix, ol_id x);
ol_id ol_times_sparse(ol_graph *g, ol_id x, const ol_sparse *a, ol_id matrix);
/* Their `matrix` is the node of `a`: a constant, or an input for which the graph holds `a`. */
ol_id ol_capture_sparse(ol_graph *g, ol_sparse *a);
ol_id ol_sparse_input(ol_graph *g, int position, ol_sparse *a);
ol_id ol_inverse(ol_graph *g, ol_id a);
/* `op` is OL_LOGDET, OL_CHOLESKY, OL_EIGVALSH or OL_EIGH, which gives the eigenvalues as one row
 * above the matrix of eigenvectors. */
ol_id ol_factorize(ol_graph *g, int op, ol_id a);
