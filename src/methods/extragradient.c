/* Extragradient (Korpelevich, 1976) and mirror-prox (Nemirovski, 2004): look one step ahead, then
 * step from the old point by the field found there. The mean is that of the points ahead. Without
 * `lr` both backtrack (Khobotov, 1987), and extragradient takes shortcuts. */
#include "methods/list.h"
#include "methods/parts/iterate.h"
#include "methods/parts/shortcuts.h"

static const double SEARCH_LIMIT = 0.95;

/* The share of its simplex that a choice gets if the start gives it none: multiplying keeps a 0. */
static const double SEED_WEIGHT = 1e-6;

typedef struct {
  ol_game game;
  ol_iterate ahead;
  ol_shortcuts *shortcuts; /* may be NULL */
} extragradient;

static ol_status start_looking_ahead(ol_run *run, extragradient *method, ol_error *err) {
  OL_TRY(ol_game_refuse_turns(&method->game, err));
  ol_iterate_take(run, &method->ahead);
  return ol_game_start(run, &method->game, true, err);
}

static ol_status extragradient_start(ol_run *run, void *self, ol_error *err) {
  extragradient *method = self;
  OL_TRY(start_looking_ahead(run, method, err));
  return method->game.searches ? ol_shortcuts_start(run, &method->game, &method->shortcuts, err)
                               : OL_OK;
}

static ol_status take_logs(ol_run *run, ol_player *player, const char *name, ol_error *err) {
  if (!player->prox || player->prox->form != OL_SET_SIMPLEX)
    return OL_OK;
  if (player->optimizer)
    return ol_fail(err, OL_INVALID,
                   "mirror_prox has its own step on a simplex, and takes no optimizer there");
  ol_run_state(run, name, OL_FLOAT64, player->size, &player->logs);
  OL_TRY(ol_pool_check(&run->pool, err));
  for (int64_t i = 0; i < player->size; i++) {
    double weight = run->x0[player->first + i] / player->prox->radius;
    player->logs[i] = log(weight > 0 ? weight : SEED_WEIGHT);
  }
  return OL_OK;
}

static ol_status mirror_prox_start(ol_run *run, void *self, ol_error *err) {
  extragradient *method = self;
  OL_TRY(take_logs(run, &method->game.players[0], "x_logs", err));
  OL_TRY(take_logs(run, &method->game.players[1], "y_logs", err));
  return start_looking_ahead(run, method, err);
}

static ol_status step(ol_run *run, void *self, ol_error *err) {
  extragradient *method = self;
  ol_game *game = &method->game;
  ol_iterate *ahead = &method->ahead;
  bool taken = false, accepted = true;
  if (method->shortcuts)
    OL_TRY(ol_take_shortcut(run, game, method->shortcuts, &taken, err));
  if (taken)
    return OL_OK;
  const double *field;
  OL_TRY(ol_game_begin_step(run, game, &field, err));
  if (run->outcome != OL_RUNNING)
    return OL_OK;
  ol_game_stretch_steps(game, true);
  OL_TRY(ol_game_move(game, run->here.x, field, false, ahead->x, err));
  OL_TRY(ol_game_evaluate(run, game, ahead, err));
  if (game->searches)
    OL_TRY(ol_game_judge(run, game, ahead, SEARCH_LIMIT, &accepted, err));
  if (!accepted || run->outcome != OL_RUNNING)
    return OL_OK;
  ol_game_stretch_steps(game, false);
  OL_TRY(ol_game_move(game, run->here.x, ahead->g, true, run->trial.x, err));
  if (method->shortcuts)
    ol_shortcuts_note(run, method->shortcuts, ahead->x, game->players[0].step);
  ol_game_end_step(run, game, ahead->x, false);
  return OL_OK;
}

static void release(void *self) { ol_shortcuts_release(((extragradient *)self)->shortcuts); }

const ol_method ol_method_extragradient = {
    .name = "extragradient",
    .flags = OL_GAME_METHOD,
    .options = ol_game_options,
    .size = sizeof(extragradient),
    .start = extragradient_start,
    .step = step,
    .release = release,
};

const ol_method ol_method_mirror_prox = {
    .name = "mirror_prox",
    .flags = OL_GAME_METHOD,
    .options = ol_game_options,
    .size = sizeof(extragradient),
    .start = mirror_prox_start,
    .step = step,
};
