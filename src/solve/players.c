#include "solve/players.h"

#include "kernels/vector.h"
#include "problem/batch.h"
#include "solve/driver.h"

#include <float.h>
#include <inttypes.h>

enum { MOST_STILL_STEPS = 256 };

const ol_option ol_game_options[] = {OL_BOOLEAN(ol_game, alternate, false),
                                     OL_INTEGER(ol_game, y_steps, 1, OL_POSITIVE),
                                     OL_OTHER("x_set"),
                                     OL_OTHER("y_set"),
                                     OL_OTHER("lr_y"),
                                     OL_OTHER("sample"),
                                     OL_OTHER("expected"),
                                     OL_OTHER("x_loss"),
                                     OL_OTHER("x_optimizer"),
                                     OL_OTHER("y_optimizer"),
                                     {0}};

static ol_status start_optimizer(ol_run *run, ol_player *player, const char *scope, ol_error *err) {
  if (!player->optimizer)
    return OL_OK;
  if (player->prox)
    OL_TRY(ol_method_check_prox(player->optimizer, player->prox, err));
  ol_state *state = &ol_driver_of(run)->state;
  const char *outer = state->scope;
  state->scope = scope;
  ol_updater_start(&player->updater, player->optimizer->rule, player->size, OL_FLOAT64,
                   player->prox != NULL, state);
  state->scope = outer;
  return OL_OK;
}

ol_status ol_game_start(ol_run *run, ol_game *game, bool can_search, ol_error *err) {
  bool stochastic = ol_has_batches(run->problem);
  game->searches = can_search && !stochastic && !game->players[0].lr;
  game->horizon =
      (run->problem->dtype == OL_FLOAT32 ? 1e15 : 1e100) * fmax(ol_max_abs(run->n, run->x0), 1);
  game->kept.reach = fmax(ol_norm(run->n, run->x0), 1);
  game->scratch = ol_pool_doubles(&run->pool, run->n);
  ol_run_keep(run, "kept", OL_FLOAT64, sizeof game->kept / sizeof(double), &game->kept);
  if (stochastic) {
    run->flags |= OL_OWN_GRADIENTS;
    ol_run_state(run, "estimate", OL_FLOAT64, run->n, &game->estimate);
    run->estimate = game->estimate;
  }
  if (ol_driver_of(run)->requests.record_x) {
    ol_run_state(run, "mean", OL_FLOAT64, run->n, &game->mean);
    OL_TRY(ol_pool_check(&run->pool, err));
    ol_copy(run->n, run->x0, game->mean);
    run->companion = game->mean;
  }
  if (ol_run_lr_is_constant(run))
    OL_TRY(ol_run_lr(run, &run->mapping_step, err));
  OL_TRY(start_optimizer(run, &game->players[0], "x_optimizer", err));
  return start_optimizer(run, &game->players[1], "y_optimizer", err);
}

ol_status ol_game_refuse_turns(const ol_game *game, ol_error *err) {
  if (!game->alternate && game->y_steps == 1)
    return OL_OK;
  return ol_fail(err, OL_INVALID, "only method 'gda' takes turns, as `%s` asks",
                 game->alternate ? "alternate" : "y_steps");
}

static int64_t batch_size(const ol_run *run) { return ol_max(run->settings.batch, 1); }

ol_status ol_game_draw(ol_run *run, ol_game *game, ol_error *err) {
  if (!game->estimate)
    return OL_OK;
  ol_batch batch = {.rows.count = batch_size(run), .rng = run->rng, .step = run->iteration + 1};
  return ol_select_batch(run->problem, &batch, &game->batch, err);
}

ol_status ol_game_evaluate(ol_run *run, ol_game *game, ol_iterate *point, ol_error *err) {
  point->evaluated = false;
  if (game->estimate) {
    ol_count_batch_gradient(run->problem, batch_size(run));
    OL_TRY(ol_gradient(game->batch, point->x, &point->f, point->g, err));
    ol_turn_to_field(run->problem, point->g);
  } else {
    OL_TRY(ol_run_evaluate(run, point, err));
  }
  if (game->searches || (isfinite(point->f) && ol_all_finite(run->n, point->g)))
    return OL_OK;
  point->grad_norm = ol_norm(run->n, point->g);
  ol_driver_finish_nonfinite(ol_driver_of(run), point);
  return OL_OK;
}

/* Where no search is possible, steps fall as AdaGrad's do, by the norm of the whole field. They
 * grow with the distance covered, for a solution may be far off (Ivgi et al., 2023). */
static double own_step(const ol_run *run, ol_game *game, const double *field) {
  if (!game->searches) {
    double norm = fmax(ol_norm(run->n, field), 1e-300);
    game->kept.field_total = hypot(game->kept.field_total, norm);
    game->kept.field_most = fmax(game->kept.field_most, norm);
    double covered = ol_distance(run->n, run->here.x, run->x0);
    game->kept.reach = fmax(game->kept.reach, covered);
    return game->kept.step = 0.5 * game->kept.reach / game->kept.field_total;
  }
  if (game->kept.step == 0)
    game->kept.step = 0.05 * game->kept.reach / fmax(ol_norm(run->n, field), 1e-300);
  return game->kept.step;
}

ol_status ol_game_begin_step(ol_run *run, ol_game *game, const double **field, ol_error *err) {
  ol_player *x = &game->players[0], *y = &game->players[1];
  *field = run->here.g;
  if (game->estimate) {
    ol_iterate sampled = {.x = run->here.x, .g = game->estimate};
    OL_TRY(ol_game_draw(run, game, err));
    OL_TRY(ol_game_evaluate(run, game, &sampled, err));
    run->batch_value = sampled.f;
    *field = sampled.g;
  }
  if (x->lr)
    OL_TRY(ol_schedule_at(x->lr, run->iteration + 1, &x->step, err));
  else
    x->step = own_step(run, game, *field);
  y->step = x->step;
  return y->lr == x->lr ? OL_OK : ol_schedule_at(y->lr, run->iteration + 1, &y->step, err);
}

void ol_game_stretch_steps(ol_game *game, bool looking) {
  if (game->searches || game->players[0].lr)
    return;
  /* The ratio grows as the root of the number of steps while there is noise. */
  double stretch = cbrt(game->kept.field_total / game->kept.field_most);
  game->players[0].step = game->players[1].step =
      game->kept.step * (looking ? stretch * stretch : 1 / stretch);
}

/* Each weight is multiplied by exp(-step field). In logarithms, none is ever lost for good. */
static void move_by_entropy(ol_player *player, const double *field, bool final, double *to) {
  static const double NEGLIGIBLE = -600; /* smaller weights would turn denormal in the payoff */
  double top = -INFINITY, sum = 0;
  for (int64_t i = 0; i < player->size; i++) {
    to[i] = player->logs[i] - player->step * field[i];
    top = to[i] > top ? to[i] : top;
  }
  for (int64_t i = 0; i < player->size; i++) {
    double height = to[i] - top;
    if (final)
      player->logs[i] = height;
    sum += to[i] = exp(height < NEGLIGIBLE ? NEGLIGIBLE : height);
  }
  ol_scale(player->size, player->prox->radius / sum, to, to);
}

ol_status ol_player_move(ol_player *player, const double *from, const double *field, bool final,
                         double *to, ol_error *err) {
  from += player->first;
  field += player->first;
  to += player->first;
  if (player->logs) {
    move_by_entropy(player, field, final, to);
    return OL_OK;
  }
  if (player->optimizer) {
    ol_updater_apply(&player->updater, player->step, from, field, to);
    return player->prox ? ol_updater_apply_prox(&player->updater, player->prox, to, err) : OL_OK;
  }
  ol_combine(player->size, 1, from, -player->step, field, to);
  return player->prox ? ol_prox_apply(player->prox, to, player->step, err) : OL_OK;
}

ol_status ol_game_move(ol_game *game, const double *from, const double *field, bool final,
                       double *to, ol_error *err) {
  OL_TRY(ol_player_move(&game->players[0], from, field, final, to, err));
  return ol_player_move(&game->players[1], from, field, final, to, err);
}

/* The size of a - b in the norm of the player's steps: for entropy, the 1-norm of a move. */
static double move_size(const ol_player *player, const double *change) {
  if (!player->logs)
    return ol_norm(player->size, change);
  double sum = 0;
  for (int64_t i = 0; i < player->size; i++)
    sum += fabs(change[i]);
  return sum / sqrt(player->prox->radius);
}

/* The dual norm, in which a simplex does not feel what all entries share. */
static double field_size(const ol_player *player, const double *change) {
  if (!player->logs)
    return ol_norm(player->size, change);
  double range = ol_most(player->size, change) - ol_least(player->size, change);
  return range / 2 * sqrt(player->prox->radius);
}

static double distance(const ol_run *run, const ol_game *game, const double *a, const double *b,
                       double (*size)(const ol_player *, const double *)) {
  const ol_player *x = &game->players[0], *y = &game->players[1];
  ol_subtract(run->n, a, b, game->scratch);
  return hypot(size(x, game->scratch), size(y, game->scratch + y->first));
}

ol_status ol_game_judge(ol_run *run, ol_game *game, const ol_iterate *there, double limit,
                        bool *accepted, ol_error *err) {
  double step = game->kept.step, moved = distance(run, game, there->x, run->here.x, move_size);
  double change = distance(run, game, there->g, run->here.g, field_size);
  bool finite = isfinite(there->f) && ol_all_finite(run->n, there->g);
  double longest = !finite ? 0 : change > 0 && moved > 0 ? limit * moved / change : INFINITY;
  *accepted = step <= longest;
  game->kept.step = fmin(fmax(fmin(0.75 * longest, 2 * step), fmax(step / 64, DBL_MIN)), 1e300);
  if (*accepted && run->iteration == 0)
    run->mapping_step = step;
  bool still = moved <= 16 * run->problem->epsilon * ol_norm(run->n, run->here.x);
  game->kept.still = still || step == DBL_MIN ? game->kept.still + 1 : 0;
  if (game->kept.still < MOST_STILL_STEPS)
    return OL_OK;
  game->kept.still = 0;
  *accepted = false;
  return ol_run_give_up(run, "the steps that the payoff allows are lost in rounding", err);
}

void ol_game_end_step(ol_run *run, ol_game *game, const double *averaged, bool evaluated) {
  ol_run_advance(run, evaluated);
  run->averaged = averaged;
  if (game->mean) {
    double share = 1 / (double)run->iteration;
    ol_combine(run->n, 1 - share, game->mean, share, averaged, game->mean);
  }
  double farthest = ol_max_abs(run->n, run->here.x);
  if (farthest > game->horizon)
    ol_run_finish(run, OL_UNBOUNDED, "diverged",
                  "an entry of the point has grown to %.3g at iteration %" PRId64 "; %s", farthest,
                  run->iteration,
                  game->searches ? "the game seems to have no equilibrium"
                                 : "a smaller lr or the default method may help");
}
