/* Mehrotra's predictor-corrector method on the two linear programs of a game:
 *
 *   min v with A'x + s = v, sum x = 1, x, s >= 0;   max w with A y - t = w, sum y = 1, y, t >= 0.
 *
 * With B = [A; -1'] and D = y / s, a Newton step solves for u = (dx, dv) in
 * (B D B' + diag(t / x, 0)) u = rhs + dw e, where e = (1, ..., 1, 0) and e'u is known. That matrix
 * squares the condition number, and on a nearly degenerate game loses half of the digits. A careful
 * step solves for dx, dy, dv and dw together. */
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
  double mend;             /* see form_normal */
  double *whole;           /* the matrix of a careful step; else NULL */
  ol_scratch scratch;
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
  for (int64_t first = 0; first < m && ol_interrupt != OL_INTERRUPT_PASSED; first += STRIP) {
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
 * mends that, and only changes dw by a known amount. */
static void form_normal(solver *s) {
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
  s->mend = mend;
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

static void follow_with_slack(side *a) {
  for (int64_t i = 0; i < a->n; i++)
    a->slack_step[i] = (a->target[i] - a->slack[i] * a->mix_step[i]) / a->mix[i];
}

static void find_normal_step(solver *s) {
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
  s->dw = along - s->mend * x_short;
  s->dv = s->u[m];
  ol_copy(m, s->u, x->mix_step);
  follow_with_slack(x);
  ol_column_payoffs(s->contest, x->mix_step, y->slack_step);
  for (int64_t j = 0; j < n; j++) {
    y->slack_step[j] = y->residual[j] + s->dv - y->slack_step[j];
    y->mix_step[j] = (y->target[j] - y->mix[j] * y->slack_step[j]) / y->slack[j];
  }
}

/* All but the diagonal. The unknowns are dx, dy, dv and dw; the last rows keep the two sums. */
static void form_whole(solver *s) {
  int64_t m = s->x.n, n = s->y.n, order = m + n + 2, v = m + n, w = v + 1;
  for (int64_t i = 0; i < m; i++) {
    const double *row = ol_payoff_row(&s->contest->payoff, i, s->spare);
    for (int64_t j = 0; j < n; j++) {
      s->whole[i * order + m + j] = row[j];
      s->whole[(m + j) * order + i] = -row[j];
    }
    s->whole[i * order + w] = -1;
    s->whole[w * order + i] = 1;
  }
  for (int64_t j = m; j < m + n; j++)
    s->whole[j * order + v] = s->whole[v * order + j] = 1;
}

static ol_status find_careful_step(solver *s, ol_error *err) {
  side *x = &s->x, *y = &s->y;
  int64_t m = x->n, n = y->n, order = m + n + 2;
  for (int64_t i = 0; i < m; i++) {
    s->whole[i * (order + 1)] = x->slack[i] / x->mix[i];
    s->u[i] = x->target[i] / x->mix[i] + x->residual[i];
  }
  for (int64_t j = 0; j < n; j++) {
    s->whole[(m + j) * (order + 1)] = y->slack[j] / y->mix[j];
    s->u[m + j] = y->target[j] / y->mix[j] - y->residual[j];
  }
  s->u[m + n] = 1 - ol_sum(n, y->mix);
  s->u[m + n + 1] = 1 - ol_sum(m, x->mix);
  OL_TRY(ol_solve(order, 1, s->whole, s->u, s->u, &s->scratch, err));
  ol_copy(m, s->u, x->mix_step);
  ol_copy(n, s->u + m, y->mix_step);
  s->dv = s->u[m + n];
  s->dw = s->u[m + n + 1];
  follow_with_slack(x);
  follow_with_slack(y);
  return OL_OK;
}

/* Gives OL_NUMERIC if there is none. */
static ol_status find_step(solver *s, bool is_factored, ol_error *err) {
  if (!s->whole && !is_factored)
    form_normal(s);
  OL_TRY(ol_interrupt_check(err));
  if (s->whole)
    OL_TRY(find_careful_step(s, err));
  else if (is_factored || factorize(s))
    find_normal_step(s);
  else
    return OL_NUMERIC;
  bool finite = ol_all_finite(s->x.n, s->x.slack_step) && ol_all_finite(s->y.n, s->y.mix_step);
  return finite ? OL_OK : OL_NUMERIC;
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

static ol_status take_step(solver *s, double products, ol_error *err) {
  side *x = &s->x, *y = &s->y;
  aim_at_zero(x);
  aim_at_zero(y);
  OL_TRY(find_step(s, false, err));
  double x_length = step_length(x, y, 1), y_length = step_length(y, x, 1);
  double left =
      (products_after(x, x_length, y_length) + products_after(y, y_length, x_length)) / products;
  double center = left * left * left * products / (double)(x->n + y->n);
  correct_aim(x, center);
  correct_aim(y, center);
  OL_TRY(find_step(s, true, err));
  double share = fmin(fmax(1 - left, 0.95), 0.999);
  x_length = step_length(x, y, share);
  y_length = step_length(y, x, share);
  move(x, y, x_length);
  move(y, x, y_length);
  s->v += x_length * s->dv;
  s->w += y_length * s->dw;
  return OL_OK;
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

static ol_status take_room(solver *s, bool careful, ol_error *err) {
  ol_pool *pool = &s->contest->pool;
  int64_t m = s->contest->payoff.rows, n = s->contest->payoff.columns;
  int64_t order = careful ? m + n + 2 : m + 1;
  s->x = new_side(pool, m);
  s->y = new_side(pool, n);
  s->spare = ol_pool_doubles(pool, n);
  s->u = ol_pool_doubles(pool, order);
  if (careful) {
    s->whole = ol_pool_doubles(pool, order * order);
  } else {
    s->weights = ol_pool_doubles(pool, n);
    s->scaled = s->contest->payoff.dense ? ol_pool_take_raw(pool, m * n, sizeof(double)) : NULL;
    s->normal = ol_pool_take_raw(pool, order * order, sizeof(double));
    s->factor = ol_pool_take_raw(pool, order * order, sizeof(double));
    s->unit = ol_pool_doubles(pool, order);
  }
  return ol_pool_check(pool, err);
}

static ol_status iterate(solver *s, double tol, ol_error *err) {
  ol_contest *contest = s->contest;
  side *x = &s->x, *y = &s->y;
  int64_t last = ol_min(contest->iterations + MOST_STEPS, contest->max_iter);
  for (; contest->iterations < last && ol_contest_gap(contest) > tol; contest->iterations++) {
    /* But for rounding, the products sum to at least the gap. */
    double products = ol_dot(x->n, x->mix, x->slack) + ol_dot(y->n, y->mix, y->slack);
    if (!(products > 1e-3 * ol_contest_gap(contest)))
      break;
    for (int64_t i = 0; i < x->n; i++)
      x->residual[i] = s->w + x->slack[i] - x->residual[i];
    for (int64_t j = 0; j < y->n; j++)
      y->residual[j] = s->v - y->slack[j] - y->residual[j];
    ol_status status = take_step(s, products, err);
    if (status != OL_OK)
      return status == OL_NO_MEMORY || status == OL_INTERRUPTED ? status : OL_OK;
    offer(s);
  }
  return OL_OK;
}

ol_status ol_interior_point(ol_contest *contest, double tol, bool careful, ol_error *err) {
  solver s = {.contest = contest};
  OL_TRY(take_room(&s, careful, err));
  if (careful)
    form_whole(&s);
  start(&s);
  ol_status status = iterate(&s, tol, err);
  ol_scratch_free(&s.scratch);
  OL_TRY(status);
  if (contest->iterations >= contest->max_iter || (tol > 0 && ol_contest_gap(contest) <= tol))
    return OL_OK;
  drop_unused(&s.x);
  drop_unused(&s.y);
  return ol_equalize(contest, s.x.mix, s.y.mix, err);
}
