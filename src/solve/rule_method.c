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

ol_status ol_rule_method_step(ol_run *run, void *self, ol_error *err) {
  ol_rule_method *method = self;
  if (method->batches)
    return ol_batch_steps_take(method->batches, run, err);
  if (method->floats.updater)
    return ol_float_steps_take(&method->floats, run, err);
  ol_updater *updater = &method->updater;
  const ol_iterate *source = updater->lookahead ? &method->ahead : &run->here;
  double lr;
  OL_TRY(ol_run_lr(run, &lr, err));
  if (updater->lookahead) {
    ol_updater_look_ahead(updater, lr, run->here.x, method->ahead.x);
    OL_TRY(ol_run_evaluate_ahead(run, &method->ahead, err));
    if (run->outcome != OL_RUNNING)
      return OL_OK;
  }
  ol_updater_apply(updater, lr, run->here.x, source->g, run->trial.x);
  if (run->prox)
    OL_TRY(ol_updater_apply_prox(updater, run->prox, run->trial.x, err));
  ol_run_advance(run, false);
  return updater->lookahead ? ol_run_evaluate_if_promising(run, source, err) : OL_OK;
}
