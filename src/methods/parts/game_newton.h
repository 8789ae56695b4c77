/* Newton's method for a small convex-concave game. With P the projection on the players' sets, it
 * solves for an `aim` u at which the normal map F(P(u)) + (u - P(u)) / step is 0 (Robinson, 1992).
 * An aim that has gone past an edge remembers so, which keeps the steps from hopping on and off it.
 */
#pragma once

#include "linalg/dense.h"
#include "solve/players.h"

typedef struct {
  double *aim;
  ol_iterate point; /* its projection */
} ol_aimed;

typedef struct {
  ol_run *run;
  const ol_game *game;
  ol_aimed probe, center;
  double *residual, *change, *units;
  double *hessian, *system; /* taken at the first attempt */
  ol_scratch scratch;
  int64_t steps; /* of the latest attempt */
} ol_game_newton;

/* In a method's `start`; the caller checks the pool. */
void ol_game_newton_start(ol_game_newton *self, ol_run *run, const ol_game *game);
void ol_game_newton_release(ol_game_newton *self);

/* Puts a much better point than `here` in `trial`, if it finds one. It takes a dozen plain steps,
 * and if those fail, up to `patience` guarded ones. */
ol_status ol_game_newton_try(ol_game_newton *self, int64_t patience, bool *found, ol_error *err);

/* Projects, evaluates and measures a point. One that is not finite gets an infinite grad_norm. */
ol_status ol_game_appraise(ol_run *run, ol_iterate *point, ol_error *err);
