#include "games/contest.h"

#include "kernels/vector.h"
#include "linalg/product.h"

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

double ol_contest_scale(const ol_contest *contest) {
  static const double SHARE_OF_MET = 1e-4;
  const ol_payoff *a = &contest->payoff;
  const double *values = a->dense ? a->dense : a->sparse->value;
  double met = 0;
  int64_t exponents = 0, nonzeros = 0;
  for (int64_t i = 0, at = 0; i < a->rows; i++) {
    int64_t first = at, end = a->dense ? at + a->columns : a->sparse->start[i + 1];
    for (; at < end; at++) {
      double x = contest->x[i], y = contest->y[a->dense ? at - first : a->sparse->column[at]];
      double term = x > 0 && y > 0 ? fabs(values[at]) * (x > y ? x : y) : 0;
      met = term > met ? term : met;
      exponents += values[at] != 0 ? exponent_of(values[at]) : 0;
      nonzeros += values[at] != 0;
    }
  }
  return fmax(exp2((double)exponents / (double)ol_max(nonzeros, 1)), SHARE_OF_MET * met);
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
