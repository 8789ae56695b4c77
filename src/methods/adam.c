/* Adam (Kingma and Ba, 2015), AMSGrad (Reddi, Kale and Kumar, 2018) and AdamW (Loshchilov and
 * Hutter, 2019). */
#include "methods/list.h"
#include "solve/rule_method.h"

#define ADAM_OPTIONS(default_weight_decay)                                                         \
  OL_REAL(ol_updater, beta1, 0.9, OL_BELOW_ONE), OL_REAL(ol_updater, beta2, 0.999, OL_BELOW_ONE),  \
      OL_REAL(ol_updater, eps, 1e-8, OL_NON_NEGATIVE),                                             \
      OL_REAL(ol_updater, weight_decay, default_weight_decay, OL_NON_NEGATIVE),                    \
      OL_BOOLEAN(ol_updater, bias_correction, true)

static const ol_option adam_options[] = {ADAM_OPTIONS(0), {0}};
static const ol_option adamw_options[] = {ADAM_OPTIONS(1e-2), {0}};

/* A power too small to change 1 - power becomes 0, before it can turn denormal. */
static double next_power(double power, double beta) { return power < 0x1p-60 ? 0 : power * beta; }

/* Bias correction divides m by 1 - beta1^t and v by 1 - beta2^t; here it goes into lr and eps. */
static void prepare_adam(ol_updater *updater, ol_update *update) {
  update->keep1 = updater->beta1;
  update->take1 = 1 - updater->beta1;
  update->keep2 = updater->beta2;
  update->take2 = 1 - updater->beta2;
  double *power = updater->beta_power;
  if (!updater->bias_correction || (power[0] == 0 && power[1] == 0))
    return;
  power[0] = next_power(power[0], updater->beta1);
  power[1] = next_power(power[1], updater->beta2);
  double root = sqrt(1 - power[1]);
  update->lr *= root / (1 - power[0]);
  update->eps *= root;
}

static void prepare_adamw(ol_updater *updater, ol_update *update) {
  update->shrink = 1 - update->lr * updater->weight_decay;
  update->l2 = 0;
  prepare_adam(updater, update);
}

OL_RULE_METHOD(adam, OL_ADAPTIVE_RULE, 1e-3, adam_options, OL_UPDATE_ADAM, prepare_adam);
OL_RULE_METHOD(amsgrad, OL_ADAPTIVE_RULE, 1e-3, adam_options, OL_UPDATE_AMSGRAD, prepare_adam);
OL_RULE_METHOD(adamw, OL_ADAPTIVE_RULE, 1e-3, adamw_options, OL_UPDATE_ADAM, prepare_adamw);
