#include "games/contest.h"

#include "kernels/vector.h"
#include "linalg/product.h"

#include <float.h>
#include <math.h>

void ol_row_payoffs(const ol_contest *contest, const double *y, double *payoffs) {
  const ol_payoff *a = &contest->payoff;
  if (a->sparse)
    ol_sparse_dot(a->sparse, 1, y, payoffs);
  else
    ol_gemm(OL_FLOAT64, false, false, a->rows, 1, a->columns, a->dense, a->columns, y, 1, false,
            payoffs, 1);
}

void ol_column_payoffs(const ol_contest *contest, const double *x, double *payoffs) {
  const ol_payoff *a = &contest->payoff;
  if (a->sparse)
    ol_sparse_dot(contest->columns, 1, x, payoffs);
  else
    ol_gemm(OL_FLOAT64, false, false, 1, a->columns, a->rows, x, a->rows, a->dense, a->columns,
            false, payoffs, a->columns);
}

const double *ol_payoff_row(const ol_payoff *a, int64_t i, double *room) {
  if (a->dense)
    return a->dense + i * a->columns;
  ol_fill(a->columns, 0, room);
  ol_sparse_row_add(a->sparse, i, 1, room);
  return room;
}

/* As ilogb, but inline. */
static int64_t exponent_of(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return (int64_t)(bits >> 52 & 0x7ff) - 1023;
}

/* The geometric mean of those that are not 0. */
static double typical_size(int64_t count, const double *values) {
  int64_t exponents = 0, nonzeros = 0;
  for (int64_t i = 0; i < count; i++) {
    exponents += values[i] != 0 ? exponent_of(values[i]) : 0;
    nonzeros += values[i] != 0;
  }
  return exp2((double)exponents / (double)ol_max(nonzeros, 1));
}

ol_status ol_contest_scale(ol_contest *contest, double *scale, ol_error *err) {
  static const double SHARE_OF_TERMS = 1e-4;
  const ol_payoff *a = &contest->payoff;
  const double *values = a->dense ? a->dense : a->sparse->value;
  double *column_sums = ol_pool_doubles(&contest->pool, a->columns);
  double *column_terms = ol_pool_doubles(&contest->pool, a->columns), terms = 0;
  OL_TRY(ol_pool_check(&contest->pool, err));
  int64_t at = 0;
  for (int64_t i = 0; i < a->rows; i++) {
    int64_t first = at, end = a->dense ? at + a->columns : a->sparse->start[i + 1];
    double row_sum = 0, row_terms = 0;
    for (; at < end; at++) {
      int64_t j = a->dense ? at - first : a->sparse->column[at];
      row_sum += values[at] * contest->y[j];
      row_terms += fabs(values[at]) * contest->y[j];
      column_sums[j] += values[at] * contest->x[i];
      column_terms[j] += fabs(values[at]) * contest->x[i];
    }
    if (row_sum <= contest->upper + DBL_EPSILON * row_terms)
      terms = fmax(terms, row_terms);
  }
  for (int64_t j = 0; j < a->columns; j++)
    if (column_sums[j] >= contest->lower - DBL_EPSILON * column_terms[j])
      terms = fmax(terms, column_terms[j]);
  *scale = fmax(typical_size(at, values), SHARE_OF_TERMS * terms);
  return OL_OK;
}

void ol_offer_x(ol_contest *contest, const double *x, const double *column_payoffs, double slack) {
  double total = ol_sum(contest->payoff.rows, x);
  double upper = ol_most(contest->payoff.columns, column_payoffs) / total;
  if (!isnormal(total) || !(upper < contest->upper + slack))
    return;
  contest->upper = upper;
  ol_scale(contest->payoff.rows, 1 / total, x, contest->x);
}

void ol_offer_y(ol_contest *contest, const double *y, const double *row_payoffs, double slack) {
  double total = ol_sum(contest->payoff.columns, y);
  double lower = ol_least(contest->payoff.rows, row_payoffs) / total;
  if (!isnormal(total) || !(lower > contest->lower - slack))
    return;
  contest->lower = lower;
  ol_scale(contest->payoff.columns, 1 / total, y, contest->y);
}
