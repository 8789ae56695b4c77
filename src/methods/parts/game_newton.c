#include "methods/parts/game_newton.h"

#include "kernels/vector.h"
#include "methods/parts/iterate.h"
#include "solve/driver.h"

#include <float.h>

enum { PLAIN_STEPS = 12, WHOLE_STEPS = 4, SHORTENED_STEPS = 10, BISECTIONS = 24 };

/* An implicit step is solved once its error is this share of its length. */
static const double ACCURACY = 0.25;
static const double PULL_FACTOR = 4, FARTHEST_JUMP = 1e8;

void ol_game_newton_start(ol_game_newton *self, ol_run *run, const ol_game *game) {
  self->run = run;
  self->game = game;
  ol_iterate_take(run, &self->probe.point);
  ol_iterate_take(run, &self->center.point);
  double **arrays[] = {&self->probe.aim, &self->center.aim, &self->residual, &self->change,
                       &self->units};
  for (int i = 0; i < OL_COUNT(arrays); i++)
    *arrays[i] = ol_pool_doubles(&run->pool, run->n);
}

void ol_game_newton_release(ol_game_newton *self) { ol_scratch_free(&self->scratch); }

ol_status ol_game_appraise(ol_run *run, ol_iterate *point, ol_error *err) {
  point->evaluated = false;
  point->grad_norm = INFINITY;
  if (!ol_all_finite(run->n, point->x))
    return OL_OK;
  ol_project(run->prox, point->x, NULL);
  OL_TRY(ol_run_evaluate(run, point, err));
  if (ol_iterate_is_finite(run->n, point))
    OL_TRY(ol_driver_measure(ol_driver_of(run), point, err));
  return OL_OK;
}

static ol_status land(ol_run *run, ol_aimed *at, ol_error *err) {
  ol_copy(run->n, at->aim, at->point.x);
  return ol_game_appraise(run, &at->point, err);
}

static void copy_aimed(int64_t n, const ol_aimed *from, ol_aimed *to) {
  ol_copy(n, from->aim, to->aim);
  ol_iterate_copy(n, &from->point, &to->point);
}

/* Whether the player's own loss curves upward, with the help of `shift`. Elsewhere, Newton's method
 * could be drawn to a stationary point that the player would leave. */
static bool is_convex_for(ol_game_newton *self, const ol_player *player, double shift) {
  int64_t n = self->run->n, size = player->size;
  double *block = self->system;
  for (int64_t i = 0; i < size; i++) {
    ol_copy(size, self->hessian + (player->first + i) * n + player->first, block + i * size);
    block[i * size + i] *= 1 + 1e-9;
  }
  return ol_try_cholesky(size, block, shift + DBL_MIN, block);
}

/* The normal map at `probe`, for the field F + pull (z - center). Gives its norm. */
static double take_residual(ol_game_newton *self, double pull) {
  int64_t n = self->run->n;
  const ol_iterate *at = &self->probe.point;
  ol_subtract(n, at->x, self->center.point.x, self->residual);
  ol_combine(n, 1, at->g, pull, self->residual, self->residual);
  ol_subtract(n, self->probe.aim, at->x, self->units);
  ol_axpy(n, 1 / self->game->kept.step, self->units, self->residual);
  return ol_norm(n, self->residual);
}

static void project_change(const ol_game_newton *self, double *change) {
  for (const ol_player *p = self->game->players; p < self->game->players + 2; p++)
    if (p->prox)
      ol_project_change(p->prox, self->probe.aim + p->first, self->probe.point.x + p->first,
                        change + p->first);
}

/* Turns the field's Jacobian J into the normal map's, (J + pull I) P' + (I - P') / step. */
static void differentiate(ol_game_newton *self, double pull) {
  int64_t n = self->run->n;
  double *kept = self->change;
  for (int64_t i = 0; i < n; i++) {
    double *row = self->hessian + i * n;
    row[i] += pull;
    project_change(self, row);
    ol_fill(n, 0, kept);
    kept[i] = 1;
    project_change(self, kept);
    kept[i] -= 1;
    ol_axpy(n, -1 / self->game->kept.step, kept, row);
  }
}

static void level_rows(int64_t n, double *matrix, double *factors) {
  for (int64_t i = 0; i < n; i++) {
    double largest = ol_max_abs(n, matrix + i * n);
    factors[i] = isnormal(largest) ? 1 / largest : 0;
    ol_scale(n, factors[i], matrix + i * n, matrix + i * n);
  }
}

/* The least step that best cancels the residual, in units that leave no unknown or equation to be
 * lost beside the others. */
static ol_status solve_for_step(ol_game_newton *self, ol_error *err) {
  int64_t n = self->run->n, rank;
  ol_transpose(n, n, self->hessian, self->system);
  level_rows(n, self->system, self->units);
  ol_transpose(n, n, self->system, self->hessian);
  level_rows(n, self->hessian, self->change);
  for (int64_t i = 0; i < n; i++)
    self->residual[i] *= self->change[i];
  OL_TRY(ol_lstsq(n, n, 1, self->hessian, self->residual, DBL_EPSILON, self->change, &rank,
                  &self->scratch, err));
  for (int64_t i = 0; i < n; i++)
    self->change[i] *= self->units[i];
  return OL_OK;
}

/* Moves `probe`, which gets an infinite gradient norm if there is no step. */
static ol_status newton_step(ol_game_newton *self, double pull, ol_error *err) {
  ol_run *run = self->run;
  const ol_player *x = &self->game->players[0], *y = &self->game->players[1];
  double *y_rows = self->hessian + y->first * run->n;
  self->steps++;
  self->probe.point.grad_norm = INFINITY;
  OL_TRY(ol_hessian(run->problem, self->probe.point.x, self->hessian, err));
  ol_scale(y->size * run->n, -1, y_rows, y_rows);
  if (!is_convex_for(self, x, pull / 2) || !is_convex_for(self, y, pull / 2))
    return OL_OK;
  take_residual(self, pull);
  differentiate(self, pull);
  ol_status status = solve_for_step(self, err);
  if (status != OL_OK)
    return status == OL_NO_MEMORY ? status : OL_OK;
  ol_subtract(run->n, self->probe.aim, self->change, self->probe.aim);
  return land(run, &self->probe, err);
}

static double jump_to(const ol_run *run, const ol_iterate *point) {
  return ol_distance(run->n, point->x, run->here.x) / ol_size_of_x(run);
}

/* Far out, a payoff may be flat without being near a solution: a long jump must gain more. */
static bool keep_if_much_better(ol_run *run, const ol_iterate *point, bool *found) {
  double best = *found ? run->trial.grad_norm : run->here.grad_norm;
  if (!(point->grad_norm * fmax(jump_to(run, point), 1) < best / 2))
    return false;
  ol_iterate_copy(run->n, point, &run->trial);
  return *found = true;
}

/* The first steps may look worse, while they sort out which constraints hold. */
static ol_status take_plain_steps(ol_game_newton *self, bool *found, ol_error *err) {
  copy_aimed(self->run->n, &self->center, &self->probe);
  while (self->steps < PLAIN_STEPS && isfinite(self->probe.point.grad_norm)) {
    OL_TRY(newton_step(self, 0, err));
    if (!keep_if_much_better(self->run, &self->probe.point, found) && *found)
      break;
  }
  return OL_OK;
}

/* Takes back as little of the latest step as lets the residual fall from `before`. That ends just
 * past the edge of a set which is in the way, so that the next step knows of it. */
static ol_status shorten_step(ol_game_newton *self, double pull, double before, ol_error *err) {
  double share = 1, good = 0, bad = 1;
  for (int i = 0;; i++) {
    double residual = isinf(self->probe.point.grad_norm) ? INFINITY : take_residual(self, pull);
    *(residual <= (1 - share / 2) * before ? &good : &bad) = share;
    if (i == BISECTIONS || good == 1)
      return OL_OK;
    double next = i + 1 < BISECTIONS ? (good + bad) / 2 : good;
    ol_axpy(self->run->n, share - next, self->change, self->probe.aim);
    OL_TRY(land(self->run, &self->probe, err));
    share = next;
  }
}

/* A step of the proximal point method, of length 1 / pull, from `center` to `probe`. */
static ol_status take_implicit_step(ol_game_newton *self, double pull, bool shortens, bool *solved,
                                    ol_error *err) {
  int64_t n = self->run->n;
  copy_aimed(n, &self->center, &self->probe);
  *solved = false;
  double residual = take_residual(self, pull);
  for (int i = 0; i < (shortens ? SHORTENED_STEPS : WHOLE_STEPS) && !*solved; i++) {
    OL_TRY(newton_step(self, pull, err));
    if (isinf(self->probe.point.grad_norm))
      break;
    if (shortens)
      OL_TRY(shorten_step(self, pull, residual, err));
    residual = take_residual(self, pull);
    *solved =
        residual <= ACCURACY * pull * ol_distance(n, self->probe.point.x, self->center.point.x);
  }
  return OL_OK;
}

/* Implicit steps of any length come nearer to every solution (Rockafellar, 1976), also through a
 * valley in which the gradient stays the same. They grow while Newton's method can solve them. */
static ol_status take_guarded_steps(ol_game_newton *self, int64_t limit, bool *found,
                                    ol_error *err) {
  ol_run *run = self->run;
  const ol_iterate *center = &self->center.point;
  double pull = run->here.grad_norm / ol_size_of_x(run);
  while (self->steps < limit && isnormal(center->grad_norm) && pull * self->game->kept.step < 1 &&
         jump_to(run, center) < FARTHEST_JUMP) {
    bool solved;
    /* Whole steps suit a round set, on which the residual may rise before it falls. */
    OL_TRY(take_implicit_step(self, pull, false, &solved, err));
    if (!solved)
      OL_TRY(take_implicit_step(self, pull, true, &solved, err));
    if (solved) {
      copy_aimed(run->n, &self->probe, &self->center);
      keep_if_much_better(run, center, found);
    }
    pull = solved ? pull / PULL_FACTOR : pull * PULL_FACTOR;
  }
  return OL_OK;
}

ol_status ol_game_newton_try(ol_game_newton *self, int64_t patience, bool *found, ol_error *err) {
  ol_run *run = self->run;
  if (!self->hessian) {
    self->system = ol_pool_doubles(&run->pool, run->n * run->n);
    self->hessian = self->system ? ol_pool_doubles(&run->pool, run->n * run->n) : NULL;
    OL_TRY(ol_pool_check(&run->pool, err));
  }
  self->steps = 0;
  *found = false;
  ol_combine(run->n, 1, run->here.x, -self->game->kept.step, run->here.g, self->center.aim);
  OL_TRY(land(run, &self->center, err));
  OL_TRY(take_plain_steps(self, found, err));
  if (*found || patience < PLAIN_STEPS)
    return OL_OK;
  return take_guarded_steps(self, self->steps + patience, found, err);
}
