#include "solve/rule_method.h"

#include "solve/driver.h"

ol_status ol_rule_method_start(ol_run *run, void *self, ol_error *err) {
  ol_rule_method *method = self;
  ol_driver *driver = ol_driver_of(run);
  /* At a constrained minimum m is not 0, so the gradient would be taken elsewhere. */
  if (method->updater.lookahead && run->prox)
    return ol_fail(err, OL_INVALID, "`lookahead` cannot honor a prox or set; leave it out");
  if ((driver->starting->flags & OL_TAKES_BATCHES) && ol_has_batches(run->problem)) {
    method->batches = ol_pool_take(&run->pool, 1, sizeof *method->batches);
    OL_TRY(ol_pool_check(&run->pool, err));
    return ol_batch_steps_start(method->batches, run, &method->updater, driver->starting->rule,
                                err);
  }
  if (ol_float_steps_suit(run, &method->updater))
    return ol_float_steps_start(&method->floats, run, &method->updater, driver->starting->rule,
                                err);
  ol_updater_start(&method->updater, driver->starting->rule, run->n, OL_FLOAT64, run->prox != NULL,
                   &driver->state);
  if (method->updater.lookahead) {
    run->flags |= OL_OWN_GRADIENTS | OL_EVALUATES_ITSELF;
    method->ahead.x = ol_pool_doubles(&run->pool, run->n);
    ol_run_state(run, "estimate", OL_FLOAT64, run->n, &method->ahead.g);
    run->estimate = method->ahead.g;
  } else {
    ol_sprint_start(&method->sprint, run, &method->updater);
  }
  return OL_OK;
}

void ol_rule_method_read_x(const ol_run *run, const void *self, double *x) {
  const ol_rule_method *method = self;
  if (method->batches)
    ol_batch_steps_read(method->batches, x);
  else
    ol_float_steps_read(&method->floats, run, x);
}

static inline ol_status update(ol_run *run, ol_updater *updater, double lr, const double *g,
                               ol_error *err) {
  ol_updater_apply(updater, lr, run->here.x, g, run->trial.x);
  if (run->prox)
    OL_TRY(ol_updater_apply_prox(updater, run->prox, run->trial.x, err));
  ol_run_advance(run, false);
  return OL_OK;
}

static ol_status step_from_ahead(ol_run *run, ol_rule_method *method, double lr, ol_error *err) {
  ol_updater_look_ahead(&method->updater, lr, run->here.x, method->ahead.x);
  OL_TRY(ol_run_evaluate_ahead(run, &method->ahead, err));
  if (run->outcome != OL_RUNNING)
    return OL_OK;
  OL_TRY(update(run, &method->updater, lr, method->ahead.g, err));
  return ol_run_evaluate_if_promising(run, &method->ahead, err);
}

ol_status ol_rule_method_step(ol_run *run, void *self, ol_error *err) {
  ol_rule_method *method = self;
  if (method->batches)
    return ol_batch_steps_take(method->batches, run, err);
  if (method->floats.updater)
    return ol_float_steps_take(&method->floats, run, err);
  if (method->sprint.updater)
    ol_sprint_ahead(&method->sprint, run);
  double lr;
  OL_TRY(ol_run_lr(run, &lr, err));
  return method->updater.lookahead ? step_from_ahead(run, method, lr, err)
                                   : update(run, &method->updater, lr, run->here.g, err);
}
