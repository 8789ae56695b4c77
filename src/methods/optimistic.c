/* Optimistic descent-ascent: a step along 2 F(z) - F(previous z). Without `lr`, it is the forward-
 * reflected-backward method with its search (Malitsky and Tam, 2020), in which the correction keeps
 * the length of the step that it corrects. */
#include "kernels/vector.h"
#include "methods/list.h"
#include "solve/players.h"

static const double SEARCH_LIMIT = 0.49;

typedef struct {
  ol_game game;
  double *last_field, *direction;
  double last_step;
} optimistic;

static ol_status optimistic_start(ol_run *run, void *self, ol_error *err) {
  optimistic *method = self;
  OL_TRY(ol_game_refuse_turns(&method->game, err));
  ol_run_state(run, "last_field", OL_FLOAT64, run->n, &method->last_field);
  ol_run_keep(run, "last_step", OL_FLOAT64, 1, &method->last_step);
  method->direction = ol_pool_doubles(&run->pool, run->n);
  return ol_game_start(run, &method->game, true, err);
}

static ol_status optimistic_step(ol_run *run, void *self, ol_error *err) {
  optimistic *method = self;
  ol_game *game = &method->game;
  const double *field;
  OL_TRY(ol_game_begin_step(run, game, &field, err));
  if (run->outcome != OL_RUNNING)
    return OL_OK;
  double step = game->players[0].step;
  double optimism = run->iteration == 0 ? 0 : game->searches ? method->last_step / step : 1;
  ol_subtract(run->n, field, method->last_field, method->direction);
  ol_combine(run->n, 1, field, optimism, method->direction, method->direction);
  OL_TRY(ol_game_move(game, run->here.x, method->direction, true, run->trial.x, err));
  if (game->searches) {
    bool accepted;
    OL_TRY(ol_game_evaluate(run, game, &run->trial, err));
    OL_TRY(ol_game_judge(run, game, &run->trial, SEARCH_LIMIT, &accepted, err));
    if (!accepted)
      return OL_OK;
  }
  ol_copy(run->n, field, method->last_field);
  method->last_step = step;
  ol_game_end_step(run, game, run->trial.x, game->searches);
  return OL_OK;
}

const ol_method ol_method_optimistic = {
    .name = "optimistic",
    .flags = OL_GAME_METHOD,
    .options = ol_game_options,
    .size = sizeof(optimistic),
    .start = optimistic_start,
    .step = optimistic_step,
};
