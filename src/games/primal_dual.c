/* Restarted primal-dual hybrid gradient, for games too large to factor. A step costs two products.
 * The step length and the balance of the players adapt as in PDLP (Applegate et al., 2021). */
#include "core/interrupt.h"
#include "games/contest.h"
#include "games/restart.h"
#include "kernels/vector.h"
#include "problem/prox.h"

#include <math.h>

enum { CHECK_PERIOD = 16 };

/* Both strategies with their payoffs, in one array, so that one pass takes their mean. */
typedef struct {
  double *x, *y, *row_payoffs, *column_payoffs;
} position;

typedef struct {
  ol_contest *contest;
  int64_t m, n;
  position here, next, mean, anchor; /* the last is that of the latest restart */
  double step, balance;
  ol_restart restart;
} solver;

static position position_at(double *block, int64_t m, int64_t n) {
  return (position){block, block + m, block + m + n, block + 2 * m + n};
}

static void project(int64_t n, double *strategy) {
  ol_project(&(ol_prox){.form = OL_SET_SIMPLEX, .size = n, .radius = 1}, strategy, NULL);
}

/* Gives the longest step that this move would have borne. */
static double try_step(solver *s) {
  const position *here = &s->here, *next = &s->next;
  double x_step = s->step / s->balance, y_step = s->step * s->balance, coupling = 0;
  ol_combine(s->m, 1, here->x, -x_step, here->row_payoffs, next->x);
  project(s->m, next->x);
  ol_column_payoffs(s->contest, next->x, next->column_payoffs);
  ol_combine(s->n, 2 * y_step, next->column_payoffs, -y_step, here->column_payoffs, next->y);
  ol_axpy(s->n, 1, here->y, next->y);
  project(s->n, next->y);
  ol_row_payoffs(s->contest, next->y, next->row_payoffs);
#pragma omp simd reduction(+ : coupling)
  for (int64_t i = 0; i < s->m; i++)
    coupling += (next->x[i] - here->x[i]) * (next->row_payoffs[i] - here->row_payoffs[i]);
  double x_move = ol_distance(s->m, next->x, here->x), y_move = ol_distance(s->n, next->y, here->y);
  double movement = x_move * x_move * s->balance + y_move * y_move / s->balance;
  return coupling != 0 ? movement / (2 * fabs(coupling)) : INFINITY;
}

static bool take_step(solver *s) {
  double step = s->step, limit = try_step(s), count = s->restart.total + 2;
  s->step = fmin((1 - pow(count, -0.3)) * limit, (1 + pow(count, -0.6)) * step);
  if (step > limit)
    return false;
  position left = s->here;
  s->here = s->next;
  s->next = left;
  double share = ol_restart_share(&s->restart, step);
  ol_combine(2 * (s->m + s->n), 1 - share, s->mean.x, share, s->here.x, s->mean.x);
  return true;
}

static double gap_at(const solver *s, const position *p) {
  return ol_most(s->n, p->column_payoffs) - ol_least(s->m, p->row_payoffs);
}

static void evaluate(solver *s, const position *p) {
  ol_row_payoffs(s->contest, p->y, p->row_payoffs);
  ol_column_payoffs(s->contest, p->x, p->column_payoffs);
  ol_offer_x(s->contest, p->x, p->column_payoffs, 0);
  ol_offer_y(s->contest, p->y, p->row_payoffs, 0);
}

static void consider_restart(solver *s) {
  int64_t size = 2 * (s->m + s->n);
  const position *better = gap_at(s, &s->mean) < gap_at(s, &s->here) ? &s->mean : &s->here;
  if (gap_at(s, better) < ol_contest_gap(s->contest))
    evaluate(s, better);
  if (!ol_restart_is_due(&s->restart, gap_at(s, better)))
    return;
  ol_copy(size, better->x, s->here.x);
  double ratio =
      ol_distance(s->n, s->here.y, s->anchor.y) / ol_distance(s->m, s->here.x, s->anchor.x);
  if (isnormal(ratio))
    s->balance = fmin(fmax(sqrt(s->balance * ratio), 1e-3), 1e3);
  ol_copy(size, s->here.x, s->anchor.x);
}

ol_status ol_primal_dual(ol_contest *contest, double tol, int64_t steps, ol_error *err) {
  int64_t m = contest->payoff.rows, n = contest->payoff.columns, size = 2 * (m + n);
  double *block = ol_pool_doubles(&contest->pool, 4 * size);
  OL_TRY(ol_pool_check(&contest->pool, err));
  solver s = {.contest = contest, .m = m, .n = n, .step = 1, .balance = 1};
  position *positions[] = {&s.here, &s.next, &s.mean, &s.anchor};
  for (int i = 0; i < OL_COUNT(positions); i++)
    *positions[i] = position_at(block + i * size, m, n);
  ol_fill(m, 1 / (double)m, s.here.x);
  ol_fill(n, 1 / (double)n, s.here.y);
  evaluate(&s, &s.here);
  ol_copy(size, s.here.x, s.anchor.x);
  for (; steps > 0 && contest->iterations < contest->max_iter && ol_contest_gap(contest) > tol;
       steps--, contest->iterations++) {
    OL_TRY(ol_interrupt_check(err));
    if (take_step(&s) && (int64_t)s.restart.steps % CHECK_PERIOD == 0)
      consider_restart(&s);
  }
  evaluate(&s, &s.here);
  return OL_OK;
}
