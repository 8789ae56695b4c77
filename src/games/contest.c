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
