/* What the methods for games share. The run's point is x followed by y, and its gradient is the
 * field F = (df/dx, -df/dy), along which both players descend. */
#pragma once

#include "solve/method.h"
#include "solve/rule.h"
#include "solve/schedule.h"

typedef struct {
  /* The host sets these before the method starts. */
  int64_t first, size;
  const ol_prox *prox;        /* may be NULL */
  const ol_schedule *lr;      /* NULL for both players, or for neither */
  const ol_method *optimizer; /* NULL for plain steps */
  ol_updater updater;         /* with the optimizer's options */

  double step;
  double *logs; /* of a point on a simplex that moves by multiplying; otherwise NULL */
} ol_player;

/* The start of the `self` of each method for games. */
typedef struct {
  bool alternate;
  int64_t y_steps;
  ol_player players[2];
  ol_prox constraints; /* the pair of the players' own */

  bool searches; /* there is no `lr` and no noise, so the method backtracks: see ol_game_judge */
  ol_problem *batch; /* the payoff on the current sample of a stochastic game */
  double *estimate;  /* the field at `here` on that sample */
  double *mean;      /* for the history; may be NULL */
  double *scratch;
  double horizon; /* an entry past this has diverged */
  struct {
    double step;        /* without `lr`; for a search, the next to try; 0 at first */
    double field_total; /* the root of the sum of the squared norms of the fields so far */
    double field_most;  /* the largest of those norms */
    double reach;       /* the size of the start, or the farthest that the run has been from it */
    double still;       /* steps in a row that were lost in rounding */
  } kept;
} ol_game;

/* Even a search may wander for long on its way, so the driver treats it as a fixed step. */
enum { OL_GAME_METHOD = OL_MINIMAX | OL_TAKES_SET | OL_FIXED_STEP };

extern const ol_option ol_game_options[];

/* `can_search` says whether the method has a test of its step length. */
ol_status ol_game_start(ol_run *run, ol_game *game, bool can_search, ol_error *err);
/* For a method that moves both players at once. */
ol_status ol_game_refuse_turns(const ol_game *game, ol_error *err);

/* Draws the sample, sets the players' step lengths, and gives the field at `here`. Like the next
 * two, it may end the run. */
ol_status ol_game_begin_step(ol_run *run, ol_game *game, const double **field, ol_error *err);
ol_status ol_game_draw(ol_run *run, ol_game *game, ol_error *err);
/* The field at another point, on the current sample. Only a search goes on if it is not finite. */
ol_status ol_game_evaluate(ol_run *run, ol_game *game, ol_iterate *point, ol_error *err);

/* Before each of the two steps of a method that looks ahead. Under noise, its own steps look
 * further than they move, without which the iterates would circle (Hsieh et al., 2020). */
void ol_game_stretch_steps(ol_game *game, bool looking);

/* A step from `from` against `field`, written to `to`. The arrays hold both players. A player with
 * `logs` moves from those, and keeps the new ones if the step is `final`. */
ol_status ol_player_move(ol_player *player, const double *from, const double *field, bool final,
                         double *to, ol_error *err);
ol_status ol_game_move(ol_game *game, const double *from, const double *field, bool final,
                       double *to, ol_error *err);

/* For a search: whether step |F(there) - F(here)| <= limit |there - here|. It sets the next step
 * length, and ends the run if the steps are lost in rounding. */
ol_status ol_game_judge(ol_run *run, ol_game *game, const ol_iterate *there, double limit,
                        bool *accepted, ol_error *err);

/* Advances to `trial`. `averaged` is this step's part in the mean that the theory is about. */
void ol_game_end_step(ol_run *run, ol_game *game, const double *averaged, bool evaluated);
