/* The differentiable factorizations. They work in float64, and give float32 back for float32. */
#include "graph/build.h"
#include "graph/op.h"
#include "graph/slopes.h"

#include <math.h>

/* The order of a square matrix. */
static int64_t order_of(ol_graph *g, ol_id a) {
  ol_shape shape = ol_shape_of(g, a);
  if (shape.rank != 2 || shape.dim[0] != shape.dim[1] || shape.dim[0] == 0)
    ol_refuse(g, "expected a square matrix, got shape %s", ol_shape_text(&shape).text);
  return shape.dim[0];
}

static ol_id add_factorization(ol_graph *g, int op, const ol_shape *shape, ol_id a, ol_id b) {
  bool single = ol_dtype_of(g, a) == OL_FLOAT32 && (!b || ol_dtype_of(g, b) == OL_FLOAT32);
  a = ol_make_dense(g, ol_cast(g, a, OL_FLOAT64));
  b = b ? ol_make_dense(g, ol_cast(g, b, OL_FLOAT64)) : OL_NONE;
  return ol_cast(g, ol_add_op(g, op, OL_FLOAT64, shape, a, b, 0), single ? OL_FLOAT32 : OL_FLOAT64);
}

static ol_id solution(ol_graph *g, ol_id a, ol_id b) {
  ol_shape shape = ol_shape_of(g, b), square = ol_shape_of(g, a);
  if (order_of(g, a) != shape.dim[0] || shape.rank < 1 || shape.rank > 2)
    return ol_refuse(g, "a matrix of shape %s does not fit a right-hand side of shape %s",
                     ol_shape_text(&square).text, ol_shape_text(&shape).text);
  return add_factorization(g, OL_SOLVE, &shape, a, b);
}

ol_id ol_inverse(ol_graph *g, ol_id a) {
  ol_id ones = ol_filled(g, ol_dtype_of(g, a), OL_VECTOR_SHAPE(order_of(g, a)), 1);
  return solution(g, a, ol_diagonal(g, ones));
}

ol_id ol_factorize(ol_graph *g, int op, ol_id a) {
  int64_t n = order_of(g, a);
  ol_shape shape = {op == OL_LOGDET ? 0 : op == OL_EIGVALSH ? 1 : 2, {n + (op == OL_EIGH), n}};
  return add_factorization(g, op, &shape, a, OL_NONE);
}

static ol_id build(ol_graph *g, int op, const ol_id *in) {
  return op == OL_SOLVE ? solution(g, in[0], in[1]) : ol_factorize(g, op, in[0]);
}

static ol_status run(const ol_op_step *step, ol_frame *frame, ol_error *err) {
  int64_t n = step->in[0].pattern.window.shape.dim[0];
  const double *a = ol_address(frame, step->in[0].place);
  double *out = ol_address(frame, step->out.place), sign;
  switch (step->op) {
  case OL_SOLVE:
    return ol_solve(n, step->out.pattern.size / n, a, ol_address(frame, step->in[1].place), out,
                    &frame->lapack, err);
  case OL_LOGDET:
    OL_TRY(ol_logdet(n, a, out, &sign, &frame->lapack, err));
    *out = sign < 0 ? NAN : *out;
    return OL_OK;
  case OL_CHOLESKY:
    return ol_cholesky(n, a, out, err);
  default:
    return ol_eigh(n, a, out, step->op == OL_EIGH ? out + n : NULL, &frame->lapack, err);
  }
}

static ol_id symmetrized(ol_graph *g, ol_id a) {
  return ol_times(g, ol_literal(g, 0.5), ol_plus(g, a, ol_transposed(g, a)));
}

static ol_id as_columns(ol_graph *g, ol_id x) {
  return ol_rank_of(g, x) == 1 ? ol_insert_dim(g, x, 1) : x;
}

/* The rules' solve, marked by its attribute, gives NaN where the user's own would raise: a
 * derivative that does not exist is an answer, not misuse. */
static ol_id solve_transposed(ol_graph *g, ol_id a, ol_id b) {
  ol_shape shape = ol_shape_of(g, b);
  return ol_add_op(g, OL_SOLVE, OL_FLOAT64, &shape, ol_make_dense(g, ol_transposed(g, a)),
                   ol_make_dense(g, b), true);
}

static ol_status run_solve(const ol_op_step *step, ol_frame *frame, ol_error *err) {
  ol_status status = run(step, frame, err);
  if (!step->attribute || (status != OL_NUMERIC && status != OL_INVALID))
    return status;
  double *out = ol_address(frame, step->out.place);
  for (int64_t i = 0; i < step->out.pattern.size; i++)
    out[i] = NAN;
  return OL_OK;
}

static ol_id pull_solve(ol_graph *g, ol_id id, int i, ol_id cotangent) {
  ol_id of_b = solve_transposed(g, g->nodes[id].in[0], cotangent);
  return i ? of_b
           : ol_negate(g, ol_matmul(g, as_columns(g, of_b), ol_transposed(g, as_columns(g, id))));
}

static ol_id pull_logdet(ol_graph *g, ol_id id, int i, ol_id cotangent) {
  ol_id a = g->nodes[id].in[i];
  ol_id identity = ol_diagonal(g, ol_filled(g, OL_FLOAT64, OL_VECTOR_SHAPE(order_of(g, a)), 1));
  return ol_chain(g, cotangent, solve_transposed(g, a, identity));
}

/* column - row, at each entry of a matrix with `line` along both sides. */
static ol_id gaps(ol_graph *g, ol_id line) {
  return ol_minus(g, ol_insert_dim(g, line, 0), ol_insert_dim(g, line, 1));
}

/* With P the lower triangle of L'C, its diagonal halved: the symmetric part of L'^-1 P L^-1. */
static ol_id pull_cholesky(ol_graph *g, ol_id id, int i, ol_id cotangent) {
  (void)i;
  ol_id side = ol_unary(g, OL_SIGN, gaps(g, ol_iota(g, order_of(g, id))));
  ol_id weights = ol_times(g, ol_literal(g, 0.5), ol_minus(g, ol_literal(g, 1), side));
  ol_id lower = ol_times(g, weights, ol_matmul(g, ol_transposed(g, id), cotangent));
  return symmetrized(g, solve_transposed(g, id, ol_transposed(g, solve_transposed(g, id, lower))));
}

/* V (diag(c) + F o V'C) V', where F holds the reciprocal gaps between eigenvalues. */
static ol_id pull_eigen(ol_graph *g, ol_id id, int i, ol_id cotangent) {
  ol_id a = g->nodes[id].in[i], both = ol_factorize(g, OL_EIGH, a);
  int64_t n = order_of(g, a);
  ol_id vectors = ol_narrow(g, both, 0, 1, n), transposed = ol_transposed(g, vectors);
  if (id != both)
    return ol_matmul(g, ol_times(g, vectors, cotangent), transposed);
  ol_id turns = ol_matmul(g, transposed, ol_narrow(g, cotangent, 0, 1, n));
  ol_id reciprocals = ol_over(g, ol_literal(g, 1), gaps(g, ol_select(g, both, 0, 0)));
  ol_id off_diagonal = ol_only_where(g, gaps(g, ol_iota(g, n)), reciprocals);
  ol_id middle = ol_plus(g, ol_diagonal(g, ol_select(g, cotangent, 0, 0)),
                         ol_binary(g, OL_GATE, turns, off_diagonal));
  return symmetrized(g, ol_matmul(g, ol_matmul(g, vectors, middle), transposed));
}

static double work(const ol_graph *g, ol_id id) {
  return pow((double)ol_size_of(g, g->nodes[id].in[0]), 1.5);
}

const ol_op ol_op_solve = {"solve",          .may_fail = true,
                           .run = run_solve, .pull = pull_solve,
                           .work = work,     .function = {"linalg", 2, build}};
const ol_op ol_op_logdet = {"logdet",     .may_fail = true,
                            .run = run,   .pull = pull_logdet,
                            .work = work, .function = {"linalg", 1, build}};
const ol_op ol_op_cholesky = {"cholesky",   .may_fail = true,
                              .run = run,   .pull = pull_cholesky,
                              .work = work, .function = {"linalg", 1, build}};
const ol_op ol_op_eigh = {"eigh", .may_fail = true, .run = run, .pull = pull_eigen, .work = work};
const ol_op ol_op_eigvalsh = {"eigvalsh",   .may_fail = true,
                              .run = run,   .pull = pull_eigen,
                              .work = work, .function = {"linalg", 1, build}};
