/* Gradient descent-ascent. The mean is that of the points that the steps start from. */
#include "kernels/vector.h"
#include "methods/list.h"
#include "methods/parts/iterate.h"
#include "solve/players.h"

typedef struct {
  ol_game game;
  ol_iterate turn; /* where y takes a gradient of its own */
} gda;

static ol_status gda_start(ol_run *run, void *self, ol_error *err) {
  gda *method = self;
  ol_iterate_take(run, &method->turn);
  return ol_game_start(run, &method->game, false, err);
}

static ol_status gda_step(ol_run *run, void *self, ol_error *err) {
  gda *method = self;
  ol_game *game = &method->game;
  ol_player *x = &game->players[0], *y = &game->players[1];
  double *next = run->trial.x;
  const double *field;
  OL_TRY(ol_game_begin_step(run, game, &field, err));
  if (run->outcome != OL_RUNNING)
    return OL_OK;
  OL_TRY(ol_player_move(x, run->here.x, field, true, next, err));
  for (int64_t turn = 0; turn < game->y_steps; turn++) {
    const double *from = turn == 0 ? run->here.x : next;
    if (turn > 0)
      OL_TRY(ol_game_draw(run, game, err));
    if (turn > 0 || game->alternate) {
      ol_copy(x->size, game->alternate ? next : run->here.x, method->turn.x);
      ol_copy(y->size, from + y->first, method->turn.x + y->first);
      OL_TRY(ol_game_evaluate(run, game, &method->turn, err));
      if (run->outcome != OL_RUNNING)
        return OL_OK;
      field = method->turn.g;
    }
    OL_TRY(ol_player_move(y, from, field, true, next, err));
  }
  ol_game_end_step(run, game, run->here.x, false);
  return OL_OK;
}

const ol_method ol_method_gda = {
    .name = "gda",
    .flags = OL_GAME_METHOD,
    .options = ol_game_options,
    .size = sizeof(gda),
    .start = gda_start,
    .step = gda_step,
};
