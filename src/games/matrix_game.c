/* Puts a game in standard form, picks the solver, and measures the answer on the game as given. */
#include "games/contest.h"
#include "kernels/vector.h"
#include "linalg/dense.h"

#include <float.h>
#include <math.h>

/* A sparse game with more rows and more columns than the first is never factored. One with more
 * rows and columns together than the second gets no careful steps. */
enum { LARGEST_FACTOR = 6000, LARGEST_CAREFUL_FACTOR = 3000 };

/* Without a `tol`, gaps as shares of ol_contest_scale: what counts as solved, and what is small
 * enough to try no other method. */
static const double SOLVED = 1e-9, GOAL = 1e-12;

typedef struct {
  ol_contest given, standard;
  ol_sparse *sparse[3]; /* the transpose as given, then the standard form and its transpose */
  bool flipped;         /* the standard form is that of -A', with the players exchanged */
  int exponent;         /* of the power of 2 that it was divided by */
} workspace;

static int64_t stored_entries(const ol_payoff *a) {
  return a->sparse ? ol_sparse_entries(a->sparse) : a->rows * a->columns;
}

/* The most that each row of `sign` A holds, in `most`. */
static void sparse_row_maxima(const ol_sparse *a, double sign, double *most) {
  for (int64_t i = 0; i < a->rows; i++) {
    most[i] = a->start[i + 1] - a->start[i] < a->columns ? 0 : -INFINITY;
    for (int64_t at = a->start[i]; at < a->start[i + 1]; at++)
      most[i] = fmax(most[i], sign * a->value[at]);
  }
}

/* Makes `risks` the strategy that plays just the first choice of least risk, and gives that risk.
 */
static double play_safest(int64_t n, double *risks) {
  double least = ol_least(n, risks);
  int64_t choice = 0;
  while (risks[choice] != least)
    choice++;
  ol_fill(n, 0, risks);
  risks[choice] = 1;
  return least;
}

static void play_pure(ol_contest *contest) {
  const ol_payoff *a = &contest->payoff;
  double *x = contest->x, *y = contest->y;
  if (a->sparse) {
    sparse_row_maxima(a->sparse, 1, x);
    sparse_row_maxima(contest->columns, -1, y);
  } else {
    ol_fill(a->columns, -INFINITY, y);
    for (int64_t i = 0; i < a->rows; i++) {
      const double *row = a->dense + i * a->columns;
      x[i] = ol_most(a->columns, row);
      for (int64_t j = 0; j < a->columns; j++)
        y[j] = -row[j] > y[j] ? -row[j] : y[j];
    }
  }
  contest->upper = play_safest(a->rows, x);
  contest->lower = 0 - play_safest(a->columns, y);
}

/* Takes `offset` away, and scales by a power of 2, which rounds nothing. */
static void normalize(workspace *w, int64_t count, double offset, double *values) {
  for (int64_t i = 0; offset != 0 && i < count; i++)
    values[i] = values[i] / 2 - offset / 2; /* halves cannot overflow */
  frexp(fmax(ol_max_abs(count, values), DBL_MIN), &w->exponent);
  ol_scale(count, ldexp(w->flipped ? -1 : 1, -w->exponent), values, values);
  w->exponent += offset != 0;
}

static ol_status standardize(workspace *w, ol_error *err) {
  const ol_contest *given = &w->given;
  const ol_payoff *a = &given->payoff;
  ol_contest *standard = &w->standard;
  int64_t entries = stored_entries(a);
  w->flipped = a->rows > a->columns;
  standard->payoff = (ol_payoff){ol_min(a->rows, a->columns), ol_max(a->rows, a->columns)};
  standard->x = w->flipped ? given->y : given->x;
  standard->y = w->flipped ? given->x : given->y;
  /* A part that all payoffs share would drown their differences. */
  double offset = entries == a->rows * a->columns ? fmin(fmax(given->lower, 0), given->upper) : 0;
  if (a->sparse) {
    OL_TRY(ol_sparse_transpose(w->flipped ? a->sparse : given->columns, &w->sparse[1], err));
    normalize(w, entries, offset, w->sparse[1]->value);
    OL_TRY(ol_sparse_transpose(w->sparse[1], &w->sparse[2], err));
    standard->payoff.sparse = w->sparse[1];
    standard->columns = w->sparse[2];
  } else {
    double *copy = ol_pool_take_raw(&standard->pool, entries, sizeof *copy);
    OL_TRY(ol_pool_check(&standard->pool, err));
    if (w->flipped)
      ol_transpose(a->rows, a->columns, a->dense, copy);
    else
      ol_copy(entries, a->dense, copy);
    normalize(w, entries, offset, copy);
    standard->payoff.dense = copy;
  }
  play_pure(standard);
  return OL_OK;
}

/* The first-order steps that take about as long as the interior-point method would. */
static int64_t steps_worth_trying(const ol_payoff *a) {
  if (a->dense)
    return 0;
  if (a->rows > LARGEST_FACTOR)
    return INT64_MAX;
  double m = (double)a->rows, n = (double)a->columns;
  return (int64_t)(m * m * (m + 500) / (8 * ((double)stored_entries(a) + 8 * (m + n))));
}

static bool is_over(const ol_contest *contest, double goal) {
  return ol_contest_gap(contest) <= goal || contest->iterations >= contest->max_iter;
}

/* Judges by the standard form, which lacks the part that all payoffs share. */
static ol_status solve_mixed(workspace *w, double tol, ol_equilibrium *found, ol_error *err) {
  ol_contest *standard = &w->standard;
  const ol_payoff *a = &standard->payoff;
  OL_TRY(standardize(w, err));
  tol = ldexp(0.99 * tol, -w->exponent); /* room for the rounding of the final measurement */
  int64_t steps = steps_worth_trying(a);
  double scale;
  if (steps >= 1000) {
    OL_TRY(ol_contest_scale(standard, &scale, err));
    double goal = isnan(tol) ? GOAL * scale : tol;
    found->method = "primal_dual";
    OL_TRY(ol_primal_dual(standard, goal, steps, err));
    found->converged = ol_contest_gap(standard) <= SOLVED * scale;
    if (is_over(standard, goal))
      return OL_OK;
  }
  found->method = "interior_point";
  for (int careful = 0; careful <= (a->rows + a->columns <= LARGEST_CAREFUL_FACTOR); careful++) {
    OL_TRY(ol_interior_point(standard, fmax(tol, 0), careful, err));
    OL_TRY(ol_contest_scale(standard, &scale, err));
    found->converged = ol_contest_gap(standard) <= SOLVED * scale;
    if (is_over(standard, isnan(tol) ? GOAL * scale : tol))
      break;
  }
  return OL_OK;
}

static ol_status measure(workspace *w, double tol, ol_equilibrium *found, ol_error *err) {
  const ol_payoff *a = &w->given.payoff;
  double *payoffs = ol_pool_doubles(&w->standard.pool, ol_max(a->rows, a->columns));
  OL_TRY(ol_pool_check(&w->standard.pool, err));
  ol_column_payoffs(&w->given, found->x, payoffs);
  found->upper = ol_most(a->columns, payoffs);
  ol_row_payoffs(&w->given, found->y, payoffs);
  found->lower = ol_least(a->rows, payoffs);
  found->value = ol_dot(a->rows, found->x, payoffs);
  found->iterations = w->standard.iterations;
  if (!isnan(tol))
    found->converged = found->upper - found->lower <= tol;
  return OL_OK;
}

static ol_status solve(workspace *w, double tol, ol_equilibrium *found, ol_error *err) {
  const ol_payoff *a = &w->given.payoff;
  if (a->rows == 0 || a->columns == 0)
    return ol_fail(err, OL_INVALID, "the payoff matrix is empty: each player needs a choice");
  if (a->sparse) {
    if (!ol_all_finite(stored_entries(a), a->sparse->value))
      return ol_fail(err, OL_INVALID, "the payoff matrix has an entry that is NaN or infinite");
    OL_TRY(ol_sparse_transpose(a->sparse, &w->sparse[0], err));
    w->given.columns = w->sparse[0];
  } else {
    OL_TRY(ol_check_finite("the payoff matrix", a->rows, a->columns, a->dense, err));
  }
  play_pure(&w->given);
  found->pure_lower = w->given.lower;
  found->pure_upper = w->given.upper;
  found->method = "pure";
  found->converged = true;
  if (found->pure_lower < found->pure_upper)
    OL_TRY(solve_mixed(w, tol, found, err));
  return measure(w, tol, found, err);
}

ol_status ol_solve_matrix_game(const ol_payoff *payoff, const ol_matrix_game_options *options,
                               ol_equilibrium *found, ol_error *err) {
  workspace w = {.given = {.payoff = *payoff, .x = found->x, .y = found->y},
                 .standard = {.max_iter = options->max_iter}};
  ol_status status = solve(&w, options->tol, found, err);
  for (int i = 0; i < OL_COUNT(w.sparse); i++)
    ol_sparse_release(w.sparse[i]);
  ol_pool_free(&w.standard.pool);
  return status;
}
