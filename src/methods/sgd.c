/* Stochastic gradient descent (Robbins and Monro, 1951), alone and with momentum. */
#include "methods/list.h"
#include "solve/rule_method.h"

static const char *const forms[] = {"sum", "average", NULL};

#define WEIGHT_DECAY OL_REAL(ol_updater, weight_decay, 0, OL_NON_NEGATIVE)
#define MOMENTUM_OPTIONS                                                                           \
  OL_REAL(ol_updater, momentum, 0.9, OL_BELOW_ONE),                                                \
      OL_CHOICE(ol_updater, form, OL_MOMENTUM_SUM, forms), WEIGHT_DECAY

static const ol_option sgd_options[] = {WEIGHT_DECAY, {0}};
static const ol_option momentum_options[] = {MOMENTUM_OPTIONS, {0}};
static const ol_option nesterov_options[] = {
    MOMENTUM_OPTIONS, OL_BOOLEAN(ol_updater, lookahead, false), {0}};

/* Polyak's heavy ball: the step is m. */
static void prepare_momentum(ol_updater *updater, ol_update *update) {
  update->keep1 = updater->momentum;
  update->take1 = updater->form == OL_MOMENTUM_AVERAGE ? 1 - updater->momentum : 1;
  update->mix_m = 1;
  update->mix_g = 0;
}

/* Unless the gradient was taken ahead, the step is what m would become by the same gradient again
 * (Sutskever et al., 2013). */
static void prepare_nesterov(ol_updater *updater, ol_update *update) {
  prepare_momentum(updater, update);
  if (!updater->lookahead) {
    update->mix_m = update->keep1;
    update->mix_g = update->take1;
  }
}

OL_RULE_METHOD(sgd, OL_UNIFORM_RULE, 1e-3, sgd_options, OL_UPDATE_PLAIN, NULL);
OL_RULE_METHOD(momentum, OL_UNIFORM_RULE, 1e-3, momentum_options, OL_UPDATE_MOMENTUM,
               prepare_momentum);
OL_RULE_METHOD(nesterov, OL_UNIFORM_RULE, 1e-3, nesterov_options, OL_UPDATE_MOMENTUM,
               prepare_nesterov);
