/* What the solvers of a matrix game share: the game in a standard form, and the best strategy that
 * any of them has found for each player. */
#pragma once

#include "core/memory.h"
#include "games/matrix_game.h"

typedef struct {
  ol_payoff payoff;         /* entries of at most 1 in size, and no more rows than columns */
  const ol_sparse *columns; /* the transpose of a sparse payoff */
  double *x, *y;
  double lower, upper; /* what y and x guarantee */
  int64_t iterations, max_iter;
  ol_pool pool;
} ol_contest;

static inline double ol_contest_gap(const ol_contest *contest) {
  return contest->upper - contest->lower;
}

/* A y, and A' x. */
void ol_row_payoffs(const ol_contest *contest, const double *y, double *payoffs);
void ol_column_payoffs(const ol_contest *contest, const double *x, double *payoffs);

/* Row i with its zeros: in place, or in `room`. */
const double *ol_payoff_row(const ol_payoff *a, int64_t i, double *room);

/* What to judge a gap by: the size of a typical payoff, or more if far larger ones add up in a best
 * reply. The largest would not do, since a huge payoff often just forbids a pair of choices. */
ol_status ol_contest_scale(ol_contest *contest, double *scale, ol_error *err);

/* Each keeps a strategy if what it guarantees, given its payoffs, beats the best so far or falls
 * short of that by less than `slack`. Its entries may sum to anything. */
void ol_offer_x(ol_contest *contest, const double *x, const double *column_payoffs, double slack);
void ol_offer_y(ol_contest *contest, const double *y, const double *row_payoffs, double slack);

/* The solvers. Each goes on until the gap is at most `tol`, or it can do no more. A `careful` step
 * factors a matrix with a row for every choice of both players, and loses far fewer digits. */
ol_status ol_interior_point(ol_contest *contest, double tol, bool careful, ol_error *err);
ol_status ol_primal_dual(ol_contest *contest, double tol, int64_t steps, ol_error *err);

/* Offers the strategies near x and y that use the same rows and columns, and make the opponent
 * indifferent among those. It overwrites x and y. */
ol_status ol_equalize(ol_contest *contest, double *x, double *y, ol_error *err);
