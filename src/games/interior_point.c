/* Mehrotra's predictor-corrector method on the two linear programs of a game:
 *
 *   min v with A'x + s = v, sum x = 1, x, s >= 0;   max w with A y - t = w, sum y = 1, y, t >= 0.
 *
 * With B = [A; -1'] and D = y / s, a Newton step solves for u = (dx, dv) in
 * (B D B' + diag(t / x, 0)) u = rhs + dw e, where e = (1, ..., 1, 0) and e'u is known. */
#include "core/interrupt.h"
#include "games/contest.h"
#include "kernels/vector.h"
#include "linalg/dense.h"
#include "linalg/product.h"

#include <float.h>
#include <math.h>

enum { MOST_STEPS = 300 };

/* A strategy and its slacks, x and t or y and s, with their steps. */
typedef struct {
  int64_t n;
  double *mix, *slack, *mix_step, *slack_step;
  double *residual; /* of the equations that define the slacks */
  double *target;   /* what a step should add to mix * slack */
} side;

typedef struct {
  ol_contest *contest;
  side x, y;
  double v, w, dv, dw;
  double *weights;         /* D */
  double *scaled;          /* B sqrt(D), for a dense payoff */
  double *normal, *factor; /* of order m + 1 */
  double *u, *unit;        /* the second solves the equations for e */
  double *spare;
} solver;

static side new_side(ol_pool *pool, int64_t n) {
  side made = {.n = n};
  double **arrays[] = {&made.mix,        &made.slack,    &made.mix_step,
                       &made.slack_step, &made.residual, &made.target};
  for (int i = 0; i < OL_COUNT(arrays); i++)
    *arrays[i] = ol_pool_doubles(pool, n);
  return made;
}

static void form_dense(solver *s) {
  enum { STRIP = 128 };
  int64_t m = s->x.n, n = s->y.n;
  double *root = s->spare;
  for (int64_t j = 0; j < n; j++)
    root[j] = sqrt(s->weights[j]);
  for (int64_t i = 0; i < m; i++)
#pragma omp simd
    for (int64_t j = 0; j < n; j++)
      s->scaled[i * n + j] = s->contest->payoff.dense[i * n + j] * root[j];
  for (int64_t first = 0; first < m; first += STRIP) {
    int64_t count = ol_min(STRIP, m - first);
    ol_gemm(OL_FLOAT64, false, true, count, first + count, n, s->scaled + first * n, n, s->scaled,
            n, false, s->normal + first * (m + 1), m + 1);
  }
}

static void form_sparse(solver *s) {
  const ol_sparse *rows = s->contest->payoff.sparse, *columns = s->contest->columns;
  for (int64_t i = 0; i < s->x.n; i++) {
    double *row = s->normal + i * (s->x.n + 1);
    ol_fill(s->x.n, 0, row);
    for (int64_t at = rows->start[i]; at < rows->start[i + 1]; at++)
      ol_sparse_row_add(columns, rows->column[at], rows->value[at] * s->weights[rows->column[at]],
                        row);
  }
}

/* The lower triangle. Near the solution the matrix is singular along (x, v); a multiple of e e'
 * mends that, and only changes dw by a known amount. Gives the multiple. */
static double form_normal(solver *s) {
  int64_t m = s->x.n, order = m + 1;
  for (int64_t j = 0; j < s->y.n; j++)
    s->weights[j] = s->y.mix[j] / s->y.slack[j];
  (s->scaled ? form_dense : form_sparse)(s);
  double *last = s->normal + m * order, mend = 0;
  ol_row_payoffs(s->contest, s->weights, last);
  ol_scale(m, -1, last, last);
  last[m] = ol_sum(s->y.n, s->weights);
  for (int64_t i = 0; i < m; i++)
    mend += s->x.mix[i] * s->x.mix[i] * s->normal[i * order + i];
  for (int64_t i = 0; i < m; i++) {
    for (int64_t k = 0; k <= i; k++)
      s->normal[i * order + k] += mend;
    s->normal[i * order + i] += s->x.slack[i] / s->x.mix[i];
  }
  return mend;
}

/* A game with many solutions needs a slightly larger diagonal. */
static bool factorize(solver *s) {
  int64_t m = s->x.n, order = m + 1;
  for (double raise = 16 * DBL_EPSILON; !ol_try_cholesky(order, s->normal, 0, s->factor);
       raise *= 32) {
    if (raise > 1e-6)
      return false;
    for (int64_t i = 0; i < order; i++)
      s->normal[i * order + i] *= 1 + raise;
  }
  ol_fill(m, 1, s->unit);
  s->unit[m] = 0;
  ol_cholesky_solve(order, 1, s->factor, s->unit);
  return true;
}

static void find_step(solver *s, double mend) {
  side *x = &s->x, *y = &s->y;
  int64_t m = x->n, n = y->n;
  double x_short = 1 - ol_sum(m, x->mix), y_short = 1 - ol_sum(n, y->mix), *pull = s->spare;
  for (int64_t j = 0; j < n; j++)
    pull[j] = s->weights[j] * y->residual[j] - y->target[j] / y->slack[j];
  ol_row_payoffs(s->contest, pull, s->u);
  for (int64_t i = 0; i < m; i++)
    s->u[i] += x->residual[i] + x->target[i] / x->mix[i];
  s->u[m] = -y_short - ol_sum(n, pull);
  ol_cholesky_solve(m + 1, 1, s->factor, s->u);
  double along = (x_short - ol_sum(m, s->u)) / ol_sum(m, s->unit);
  ol_axpy(m + 1, along, s->unit, s->u);
  s->dw = along - mend * x_short;
  s->dv = s->u[m];
  ol_copy(m, s->u, x->mix_step);
  for (int64_t i = 0; i < m; i++)
    x->slack_step[i] = (x->target[i] - x->slack[i] * x->mix_step[i]) / x->mix[i];
  ol_column_payoffs(s->contest, x->mix_step, y->slack_step);
  for (int64_t j = 0; j < n; j++) {
    y->slack_step[j] = y->residual[j] + s->dv - y->slack_step[j];
    y->mix_step[j] = (y->target[j] - y->mix[j] * y->slack_step[j]) / y->slack[j];
  }
}

static double steepest_fall(int64_t n, const double *values, const double *steps) {
  double fall = 0;
  for (int64_t i = 0; i < n; i++)
    fall = fmax(fall, -steps[i] / values[i]);
  return fall;
}

/* For one player's program: its strategy, and the slacks of the opponent's choices. */
static double step_length(const side *own, const side *other, double share) {
  double fall = fmax(steepest_fall(own->n, own->mix, own->mix_step),
                     steepest_fall(other->n, other->slack, other->slack_step));
  return fall > share ? share / fall : 1;
}

static double products_after(const side *a, double mix_length, double slack_length) {
  double sum = 0;
  for (int64_t i = 0; i < a->n; i++)
    sum +=
        (a->mix[i] + mix_length * a->mix_step[i]) * (a->slack[i] + slack_length * a->slack_step[i]);
  return sum;
}

static void aim_at_zero(side *a) {
  for (int64_t i = 0; i < a->n; i++)
    a->target[i] = -a->mix[i] * a->slack[i];
}

static void correct_aim(side *a, double center) {
  for (int64_t i = 0; i < a->n; i++)
    a->target[i] += center - a->mix_step[i] * a->slack_step[i];
}

static void move(side *own, side *other, double length) {
  ol_axpy(own->n, length, own->mix_step, own->mix);
  ol_axpy(other->n, length, other->slack_step, other->slack);
}

static bool take_step(solver *s, double products) {
  side *x = &s->x, *y = &s->y;
  double mend = form_normal(s);
  if (!factorize(s))
    return false;
  aim_at_zero(x);
  aim_at_zero(y);
  find_step(s, mend);
  double x_length = step_length(x, y, 1), y_length = step_length(y, x, 1);
  double left =
      (products_after(x, x_length, y_length) + products_after(y, y_length, x_length)) / products;
  double center = left * left * left * products / (double)(x->n + y->n);
  correct_aim(x, center);
  correct_aim(y, center);
  find_step(s, mend);
  if (!ol_all_finite(x->n, x->slack_step) || !ol_all_finite(y->n, y->mix_step))
    return false;
  double share = fmin(fmax(1 - left, 0.95), 0.999);
  x_length = step_length(x, y, share);
  y_length = step_length(y, x, share);
  move(x, y, x_length);
  move(y, x, y_length);
  s->v += x_length * s->dv;
  s->w += y_length * s->dw;
  return true;
}

/* Offers the strategies, and leaves their payoffs in the residuals. */
static void offer(solver *s) {
  ol_row_payoffs(s->contest, s->y.mix, s->x.residual);
  ol_column_payoffs(s->contest, s->x.mix, s->y.residual);
  ol_offer_x(s->contest, s->x.mix, s->y.residual, 0);
  ol_offer_y(s->contest, s->y.mix, s->x.residual, 0);
}

static void start(solver *s) {
  side *x = &s->x, *y = &s->y;
  ol_fill(x->n, 1 / (double)x->n, x->mix);
  ol_fill(y->n, 1 / (double)y->n, y->mix);
  offer(s);
  double upper = ol_most(y->n, y->residual), lower = ol_least(x->n, x->residual);
  s->v = upper + (upper - lower) / 2;
  s->w = lower - (upper - lower) / 2;
  for (int64_t i = 0; i < x->n; i++)
    x->slack[i] = x->residual[i] - s->w;
  for (int64_t j = 0; j < y->n; j++)
    y->slack[j] = s->v - y->residual[j];
}

/* A choice is out of play if its weight falls faster than its slack (Tapia's indicator). */
static void drop_unused(side *a) {
  for (int64_t i = 0; i < a->n; i++)
    if (a->mix_step[i] * a->slack[i] < a->slack_step[i] * a->mix[i])
      a->mix[i] = 0;
}

ol_status ol_interior_point(ol_contest *contest, double tol, ol_error *err) {
  ol_pool *pool = &contest->pool;
  int64_t m = contest->payoff.rows, n = contest->payoff.columns;
  solver s = {.contest = contest, .x = new_side(pool, m), .y = new_side(pool, n)};
  s.weights = ol_pool_doubles(pool, n);
  s.spare = ol_pool_doubles(pool, n);
  s.scaled = contest->payoff.dense ? ol_pool_take_raw(pool, m * n, sizeof(double)) : NULL;
  s.normal = ol_pool_take_raw(pool, (m + 1) * (m + 1), sizeof(double));
  s.factor = ol_pool_take_raw(pool, (m + 1) * (m + 1), sizeof(double));
  s.u = ol_pool_doubles(pool, m + 1);
  s.unit = ol_pool_doubles(pool, m + 1);
  OL_TRY(ol_pool_check(pool, err));
  start(&s);
  for (int step = 0; step < MOST_STEPS && ol_contest_gap(contest) > tol; step++) {
    OL_TRY(ol_interrupt_check(err));
    if (contest->iterations >= contest->max_iter)
      return OL_OK;
    /* But for rounding, the products sum to at least the gap. */
    double products = ol_dot(m, s.x.mix, s.x.slack) + ol_dot(n, s.y.mix, s.y.slack);
    if (!(products > 1e-3 * ol_contest_gap(contest)))
      break;
    for (int64_t i = 0; i < m; i++)
      s.x.residual[i] = s.w + s.x.slack[i] - s.x.residual[i];
    for (int64_t j = 0; j < n; j++)
      s.y.residual[j] = s.v - s.y.slack[j] - s.y.residual[j];
    if (!take_step(&s, products))
      break;
    contest->iterations++;
    offer(&s);
  }
  if (tol > 0 && ol_contest_gap(contest) <= tol)
    return OL_OK;
  drop_unused(&s.x);
  drop_unused(&s.y);
  return ol_equalize(contest, s.x.mix, s.y.mix, err);
}
