/* AdaGrad (Duchi, Hazan and Singer, 2011) divides by the root of the summed squared gradients.
 * RMSProp (Tieleman and Hinton, 2012) and Adadelta (Zeiler, 2012) use a moving average. */
#include "methods/list.h"
#include "solve/rule_method.h"

#define SHARED_OPTIONS(default_eps)                                                                \
  OL_REAL(ol_updater, eps, default_eps, OL_NON_NEGATIVE),                                          \
      OL_REAL(ol_updater, weight_decay, 0, OL_NON_NEGATIVE)

static const ol_option adagrad_options[] = {SHARED_OPTIONS(1e-10), {0}};
static const ol_option rmsprop_options[] = {
    OL_REAL(ol_updater, decay, 0.99, OL_BELOW_ONE), SHARED_OPTIONS(1e-8), {0}};
static const ol_option adadelta_options[] = {
    OL_REAL(ol_updater, decay, 0.9, OL_BELOW_ONE), SHARED_OPTIONS(1e-6), {0}};

static void prepare_sum(ol_updater *updater, ol_update *update) {
  (void)updater;
  update->keep2 = update->take2 = 1;
}

static void prepare_average(ol_updater *updater, ol_update *update) {
  update->keep2 = updater->decay;
  update->take2 = 1 - updater->decay;
}

OL_RULE_METHOD(adagrad, OL_ADAPTIVE_RULE, 1e-2, adagrad_options, OL_UPDATE_RMS, prepare_sum);
OL_RULE_METHOD(rmsprop, OL_ADAPTIVE_RULE, 1e-2, rmsprop_options, OL_UPDATE_RMS, prepare_average);
OL_RULE_METHOD(adadelta, OL_ADAPTIVE_RULE, 1, adadelta_options, OL_UPDATE_ADADELTA,
               prepare_average);
