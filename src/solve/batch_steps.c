#include "solve/batch_steps.h"

#include "kernels/vector.h"
#include "solve/driver.h"

ol_status ol_batch_steps_start(ol_batch_steps *self, ol_run *run, ol_updater *updater,
                               const ol_rule *rule, ol_error *err) {
  const ol_linear_model *model = ol_as_linear_model(run->problem);
  bool floats = run->problem->dtype == OL_FLOAT32 && !run->prox && !model;
  ol_dtype dtype = floats ? OL_FLOAT32 : OL_FLOAT64;
  self->updater = updater;
  self->form = floats                                                ? OL_IN_FLOATS
               : rule->form == OL_UPDATE_PLAIN && ol_lazy_suits(run) ? OL_LAZILY
                                                                     : OL_IN_DOUBLES;
  run->flags |= OL_OWN_GRADIENTS | (self->form == OL_IN_DOUBLES ? 0 : OL_HOLDS_ITERATE);
  ol_run_default_epochs(run, OL_DEFAULT_EPOCHS);
  ol_updater_start(updater, rule, run->n, dtype, run->prox != NULL, &ol_driver_of(run)->state);
  ol_sampler_start(&self->sampler, run, OL_SHUFFLE);
  ol_run_state(run, "estimate", dtype, run->n, &self->gradient);
  run->estimate = self->estimate = floats ? ol_pool_doubles(&run->pool, run->n) : self->gradient;
  if (updater->lookahead)
    self->ahead = ol_pool_take(&run->pool, run->n, ol_dtype_size(dtype));
  if (floats)
    ol_run_state(run, "iterate", OL_FLOAT32, run->n, &self->x);
  if (self->form == OL_LAZILY) {
    ol_lazy_start(&self->lazy, run, self->sampler.batch, updater->weight_decay);
    self->scores = ol_pool_doubles(&run->pool, self->sampler.batch * model->design.width);
  }
  OL_TRY(ol_pool_check(&run->pool, err));
  ol_copy(run->n, run->here.x, run->trial.x);
  if (self->form == OL_LAZILY)
    ol_lazy_load(&self->lazy, run->here.x, NULL);
  return floats ? ol_convert(run->n, OL_FLOAT64, run->here.x, OL_FLOAT32, self->x, err) : OL_OK;
}

void ol_batch_steps_read(const ol_batch_steps *self, double *x) {
  ol_error never;
  if (self->form == OL_LAZILY) {
    ol_lazy_read(&self->lazy, x, self->estimate);
    return;
  }
  ol_convert(self->updater->n, OL_FLOAT32, self->x, OL_FLOAT64, x, &never);
  ol_convert(self->updater->n, OL_FLOAT32, self->gradient, OL_FLOAT64, self->estimate, &never);
}

static ol_status step_lazily(ol_batch_steps *self, ol_run *run, const ol_rows *rows, double lr,
                             double *f, ol_error *err) {
  ol_lazy *lazy = &self->lazy;
  ol_problem *loss;
  OL_TRY(ol_terms_select(&ol_as_linear_model(run->problem)->terms, rows, &loss, err));
  if (!ol_lazy_is_loaded(lazy))
    ol_lazy_load(lazy, run->here.x, NULL);
  ol_lazy_settle(lazy);
  ol_lazy_scores(lazy, rows, self->scores);
  OL_TRY(loss->kind->gradient(loss, self->scores, f, lazy->weights, err));
  if (!isfinite(*f))
    return OL_OK;
  if (rows->count > 1) {
    *f /= (double)rows->count;
    ol_scale(loss->size, 1 / (double)rows->count, lazy->weights, lazy->weights);
  }
  ol_lazy_step(lazy, rows, lr);
  ol_run_count_steps(run, 1);
  return OL_OK;
}

static ol_status step_densely(ol_batch_steps *self, ol_run *run, const ol_batch *batch, double lr,
                              double *f, ol_error *err) {
  ol_updater *updater = self->updater;
  bool floats = self->form == OL_IN_FLOATS;
  void *x = floats ? (void *)self->x : run->here.x, *at = updater->lookahead ? self->ahead : x;
  ol_problem *loss;
  OL_TRY(ol_select_batch(run->problem, batch, &loss, err));
  if (updater->lookahead)
    ol_updater_look_ahead(updater, lr, x, at);
  OL_TRY(floats ? loss->kind->gradient_float32(loss, at, f, self->gradient, err)
                : loss->kind->gradient(loss, at, f, self->gradient, err));
  if (!isfinite(*f))
    return OL_OK;
  if (ol_is_stream(run->problem))
    OL_TRY(ol_history_note_loss(&ol_driver_of(run)->history, run->iteration, *f, err));
  ol_add_l2(run->problem, updater->dtype, at, self->gradient);
  ol_updater_apply(updater, lr, x, self->gradient, floats ? x : run->trial.x);
  if (floats) {
    ol_run_count_steps(run, 1);
    return OL_OK;
  }
  if (run->prox)
    OL_TRY(ol_updater_apply_prox(updater, run->prox, run->trial.x, err));
  ol_run_advance(run, false);
  return OL_OK;
}

/* An iterate that is updated in place leaves no point before it to return, should the run diverge.
 * So one is put aside, ever more rarely. */
static void keep_fallback(const ol_batch_steps *self, ol_run *run) {
  if ((run->iteration & (run->iteration - 1)) != 0)
    return;
  ol_batch_steps_read(self, run->here.x);
  if (isfinite(ol_dot(run->n, run->here.x, run->here.x)))
    ol_copy(run->n, run->here.x, run->trial.x);
}

/* A point that is not finite comes from the gradient at the one before, which then is the cause. */
static ol_status finish_nonfinite(ol_run *run, double f, ol_error *err) {
  ol_driver *driver = ol_driver_of(run);
  const ol_iterate batch = {.x = (double *)ol_driver_x(driver), .f = f}, *report = &driver->report;
  OL_TRY(ol_driver_look_at(driver, run->trial.x, err));
  if (isfinite(report->f) && isfinite(report->grad_norm))
    report = &batch;
  ol_driver_finish_nonfinite(driver, report);
  return OL_OK;
}

ol_status ol_batch_steps_take(ol_batch_steps *self, ol_run *run, ol_error *err) {
  do {
    double lr, f;
    OL_TRY(ol_run_lr(run, &lr, err));
    ol_batch batch = ol_sampler_next(&self->sampler, self->sampler.batch);
    OL_TRY(self->form == OL_LAZILY ? step_lazily(self, run, &batch.rows, lr, &f, err)
                                   : step_densely(self, run, &batch, lr, &f, err));
    ol_count_batch_gradient(run->problem, batch.rows.count);
    if (!isfinite(f))
      return finish_nonfinite(run, f, err);
    run->batch_value = f;
    if (self->form != OL_IN_DOUBLES)
      keep_fallback(self, run);
  } while (ol_run_may_go_on(run));
  return OL_OK;
}
