/* The last digits of a matrix game. Once it is known which rows and columns are in play, the
 * strategies solve linear equations, and are exactly 0 elsewhere. */
#include "core/interrupt.h"
#include "games/contest.h"
#include "kernels/vector.h"
#include "linalg/dense.h"

#include <float.h>
#include <math.h>

/* Entries of the part in play, beyond which a sparse payoff is not made dense. */
enum { LARGEST_PART = 1 << 24 };

/* The choices that a strategy uses. */
typedef struct {
  double *strategy;
  int64_t count, *choice;
} support;

static support support_of(ol_pool *pool, int64_t n, double *strategy) {
  support used = {strategy, 0, ol_pool_take(pool, n, sizeof(int64_t))};
  for (int64_t i = 0; used.choice && i < n; i++)
    if (strategy[i] > 0)
      used.choice[used.count++] = i;
  return used;
}

static void read_part(const ol_payoff *a, const support *x, const support *y, double *spare,
                      double *part) {
  for (int64_t i = 0; i < x->count; i++) {
    const double *row = ol_payoff_row(a, x->choice[i], spare);
    for (int64_t j = 0; j < y->count; j++)
      part[i * y->count + j] = row[y->choice[j]];
  }
}

/* A game with one solution gives a square system, which elimination solves many times faster. */
static ol_status solve_least(int64_t rows, int64_t width, const double *system,
                             const double *misses, double *change, ol_error *err) {
  static const double SMALL_CHANGE = 0.01;
  ol_scratch scratch = {0};
  int64_t rank;
  OL_TRY(ol_interrupt_check(err));
  ol_status status =
      rows == width ? ol_solve(width, 1, system, misses, change, &scratch, err) : OL_NUMERIC;
  if (status == OL_NUMERIC || (status == OL_OK && !(ol_max_abs(width, change) < SMALL_CHANGE)))
    status = ol_lstsq(rows, width, 1, system, misses, DBL_EPSILON, change, &rank, &scratch, err);
  ol_scratch_free(&scratch);
  return status;
}

/* `part` has a row of payoffs for each of the opponent's `replies`. The unknowns are the relative
 * changes of the weights and of the value, and the least ones are taken. `size` gets the largest
 * sum of terms in a payoff. */
static ol_status equalize(ol_pool *pool, const support *own, int64_t replies, const double *part,
                          double value, double *size, ol_error *err) {
  int64_t width = own->count + 1;
  double *system = ol_pool_doubles(pool, (replies + 1) * width);
  double *misses = ol_pool_doubles(pool, replies + 1), *change = ol_pool_doubles(pool, width);
  OL_TRY(ol_pool_check(pool, err));
  double least_size = INFINITY;
  *size = 0;
  for (int64_t i = 0; i <= replies; i++) {
    double *row = system + i * width, terms = DBL_MIN;
    for (int64_t j = 0; j < own->count; j++) {
      row[j] = own->strategy[own->choice[j]] * (i < replies ? part[i * own->count + j] : 1);
      terms += fabs(row[j]);
    }
    misses[i] = ((i < replies ? value : 1) - ol_sum(own->count, row)) / terms;
    ol_scale(own->count, 1 / terms, row, row);
    if (i < replies) {
      row[own->count] = -1 / terms;
      least_size = fmin(least_size, terms);
      *size = fmax(*size, terms);
    }
  }
  for (int64_t i = 0; i < replies; i++)
    system[i * width + own->count] *= least_size;
  ol_status status = solve_least(replies + 1, width, system, misses, change, err);
  for (int64_t j = 0; status == OL_OK && j < own->count; j++)
    own->strategy[own->choice[j]] *= fmax(1 + change[j], 0);
  return status == OL_NO_MEMORY || status == OL_INTERRUPTED ? status : OL_OK;
}

ol_status ol_equalize(ol_contest *contest, double *x, double *y, ol_error *err) {
  const ol_payoff *a = &contest->payoff;
  ol_pool *pool = &contest->pool;
  support rows = support_of(pool, a->rows, x), columns = support_of(pool, a->columns, y);
  OL_TRY(ol_pool_check(pool, err));
  int64_t entries = rows.count * columns.count;
  if (entries == 0 || (a->sparse && entries > LARGEST_PART))
    return OL_OK;
  double *part = ol_pool_doubles(pool, entries), *flipped = ol_pool_doubles(pool, entries);
  double *payoffs = ol_pool_doubles(pool, a->columns), size;
  OL_TRY(ol_pool_check(pool, err));
  read_part(a, &rows, &columns, payoffs, part);
  ol_transpose(rows.count, columns.count, part, flipped);

  OL_TRY(equalize(pool, &rows, columns.count, flipped, contest->upper, &size, err));
  ol_column_payoffs(contest, x, payoffs);
  ol_offer_x(contest, x, payoffs, 8 * DBL_EPSILON * size);
  OL_TRY(equalize(pool, &columns, rows.count, part, contest->lower, &size, err));
  ol_row_payoffs(contest, y, payoffs);
  ol_offer_y(contest, y, payoffs, 8 * DBL_EPSILON * size);
  return OL_OK;
}
