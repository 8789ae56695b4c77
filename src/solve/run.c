/* Setting a run up, and the services that it gives to methods. */
#include "solve/driver.h"

#include "kernels/vector.h"

#include <stdarg.h>
#include <stdio.h>

enum { DEFAULT_MAX_ITER = 100000, LOOK_AHEAD_TEST_PERIOD = 8 };

const char *const ol_outcome_names[] = {"running",   "converged", "budget", "stalled",
                                        "nonfinite", "unbounded", "stopped"};

static const char *const samplings[] = {"shuffle", "uniform", "cyclic", NULL};
static const char *const outputs[] = {"last", "average", "random", "best", NULL};

const ol_option ol_settings_options[] = {OL_INTEGER(ol_settings, max_iter, -1, OL_LIMIT),
                                         OL_REAL(ol_settings, epochs, NAN, OL_LIMIT),
                                         OL_REAL(ol_settings, max_time, NAN, OL_LIMIT),
                                         OL_REAL(ol_settings, tol, NAN, OL_NON_NEGATIVE),
                                         OL_REAL(ol_settings, target, NAN, OL_ANY),
                                         OL_INTEGER(ol_settings, batch, -1, OL_POSITIVE),
                                         OL_INTEGER(ol_settings, seed, 0, OL_FINITE),
                                         OL_CHOICE(ol_settings, sampling, -1, samplings),
                                         OL_CHOICE(ol_settings, output, OL_OUTPUT_LAST, outputs),
                                         OL_BOOLEAN(ol_settings, certify, true),
                                         {0}};

void ol_run_state(ol_run *run, const char *name, ol_dtype dtype, int64_t count, void *slot) {
  ol_state_take(&ol_driver_of(run)->state, name, dtype, count, slot);
}

void ol_run_keep(ol_run *run, const char *name, ol_dtype dtype, int64_t count, void *data) {
  ol_state_keep(&ol_driver_of(run)->state, name, dtype, count, data);
}

static ol_status add_penalty(const ol_run *run, const double *x, double *f, ol_error *err) {
  double penalty;
  OL_TRY(ol_prox_value(run->prox, x, &penalty, err));
  *f += penalty;
  return OL_OK;
}

ol_status ol_run_evaluate(ol_run *run, ol_iterate *point, ol_error *err) {
  if (point->evaluated)
    return OL_OK;
  OL_TRY(ol_gradient(run->problem, point->x, &point->f, point->g, err));
  if (run->prox)
    OL_TRY(add_penalty(run, point->x, &point->f, err));
  point->evaluated = true;
  return OL_OK;
}

ol_status ol_run_value(ol_run *run, const double *x, double *f, ol_error *err) {
  OL_TRY(ol_value(run->problem, x, f, err));
  return run->prox ? add_penalty(run, x, f, err) : OL_OK;
}

ol_status ol_run_evaluate_unbilled(ol_run *run, ol_error *err) {
  ol_evals evals = run->problem->evals;
  ol_status status = ol_run_evaluate(run, &run->here, err);
  run->problem->evals = evals;
  return status;
}

ol_status ol_run_evaluate_ahead(ol_run *run, ol_iterate *ahead, ol_error *err) {
  ahead->evaluated = false;
  OL_TRY(ol_run_evaluate(run, ahead, err));
  OL_TRY(ol_driver_measure(ol_driver_of(run), ahead, err));
  if (!isfinite(ahead->f) || !isfinite(ahead->grad_norm))
    ol_driver_finish_nonfinite(ol_driver_of(run), ahead);
  return OL_OK;
}

ol_status ol_run_evaluate_if_promising(ol_run *run, const ol_iterate *ahead, ol_error *err) {
  const ol_settings *settings = &run->settings;
  if (ahead->grad_norm > settings->tol || isnan(settings->tol))
    if (run->iteration % LOOK_AHEAD_TEST_PERIOD != 0 && isnan(settings->target) &&
        settings->output != OL_OUTPUT_BEST)
      return OL_OK;
  return ol_run_evaluate_unbilled(run, err);
}

ol_status ol_run_lr(ol_run *run, double *lr, ol_error *err) {
  const ol_driver *driver = ol_driver_of(run);
  *lr = driver->constant_lr;
  return *lr > 0 ? OL_OK : ol_schedule_at(driver->requests.lr, run->iteration + 1, lr, err);
}

bool ol_run_lr_is_constant(const ol_run *run) { return ((const ol_driver *)run)->constant_lr > 0; }

double ol_run_deadline(const ol_run *run) {
  return ((const ol_driver *)run)->clock_origin + run->settings.max_time;
}

void ol_run_finish(ol_run *run, ol_outcome outcome, const char *reason, const char *format, ...) {
  run->outcome = outcome;
  run->reason = reason;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(run->message, sizeof run->message, format, arguments);
  va_end(arguments);
}

static ol_status start_method(ol_driver *driver, const ol_method *method, void *self,
                              ol_error *err) {
  const ol_method *outer = driver->starting;
  struct ol_started *started = ol_pool_take(&driver->run.pool, 1, sizeof *started);
  OL_TRY(ol_pool_check(&driver->run.pool, err));
  *started = (struct ol_started){{method, self}, driver->started};
  driver->started = started;
  driver->starting = method;
  driver->state.scope = method->name;
  if (method->start)
    OL_TRY(method->start(&driver->run, self, err));
  driver->starting = outer;
  driver->state.scope = outer ? outer->name : "run";
  return ol_pool_check(&driver->run.pool, err);
}

ol_status ol_run_add_stage(ol_run *run, const ol_method *method, ol_stage *stage, ol_error *err) {
  *stage = (ol_stage){method, ol_pool_take(&run->pool, 1, method->size)};
  OL_TRY(ol_pool_check(&run->pool, err));
  ol_options_reset(method->options, stage->self);
  return start_method(ol_driver_of(run), method, stage->self, err);
}

ol_status ol_method_check_prox(const ol_method *method, const ol_prox *prox, ol_error *err) {
  int needs = ol_prox_is_set(prox) ? OL_TAKES_SET : OL_TAKES_PROX;
  needs |= prox->form == OL_SET_BOX      ? OL_TAKES_BOX
           : prox->form == OL_SET_SPHERE ? OL_TAKES_SPHERE
           : prox->form == OL_PROX_L1    ? OL_TAKES_L1
                                         : 0;
  if (method->flags & needs)
    return OL_OK;
  return ol_fail(err, OL_INVALID,
                 "method '%s' cannot honor this %s; 'gd', 'agd', 'sgd' and the default method can",
                 method->name, ol_prox_is_set(prox) ? "set" : "prox");
}

static void set_lr(ol_driver *driver) {
  ol_requests *requests = &driver->requests;
  driver->default_lr.c = driver->method->lr;
  if (!requests->lr && driver->method->lr > 0)
    requests->lr = &driver->default_lr;
  driver->run.has_lr = requests->lr != NULL;
  if (requests->lr && requests->lr->form == OL_SCHEDULE_CONSTANT)
    driver->constant_lr = requests->lr->c;
}

/* After the method's `start`, which may set a default budget of its own in the settings. */
static void set_budgets(ol_driver *driver) {
  const ol_settings *settings = &driver->run.settings;
  double samples = ceil(settings->epochs * (double)ol_epoch_size(driver->run.problem));
  driver->max_samples = samples < 0x1p62 ? (int64_t)samples : INT64_MAX;
  driver->max_iter = settings->max_iter >= 0 ? settings->max_iter : INT64_MAX;
  if (driver->default_budget && isnan(settings->epochs) && settings->max_iter < 0)
    driver->max_iter = driver->method->max_iter ? driver->method->max_iter : DEFAULT_MAX_ITER;
}

#define KEEP_WORDS(run, name, dtype, value)                                                        \
  ol_run_keep(run, name, dtype, sizeof(value) / sizeof(int64_t), &(value))

static void declare_state(ol_driver *driver) {
  ol_run *run = &driver->run;
  driver->state = (ol_state){.pool = &run->pool, .scope = "run"};
  ol_run_state(run, "x", OL_FLOAT64, run->n, &run->here.x);
  ol_run_state(run, "g", OL_FLOAT64, run->n, &run->here.g);
  ol_run_state(run, "previous_x", OL_FLOAT64, run->n, &run->trial.x);
  ol_run_state(run, "previous_g", OL_FLOAT64, run->n, &run->trial.g);
  if (run->settings.output != OL_OUTPUT_LAST)
    ol_run_state(run, "output", OL_FLOAT64, run->n, &driver->output);
  KEEP_WORDS(run, "value", OL_FLOAT64, run->here.f);
  KEEP_WORDS(run, "grad_norm", OL_FLOAT64, run->here.grad_norm);
  KEEP_WORDS(run, "mapping_step", OL_FLOAT64, run->mapping_step);
  KEEP_WORDS(run, "batch_value", OL_FLOAT64, run->batch_value);
  KEEP_WORDS(run, "scales", OL_FLOAT64, driver->scales);
  KEEP_WORDS(run, "iteration", OL_INT64, run->iteration);
  KEEP_WORDS(run, "counts", OL_INT64, driver->counts);
  KEEP_WORDS(run, "ending", OL_INT64, driver->saved);
  KEEP_WORDS(run, "evals", OL_INT64, run->problem->evals);
  KEEP_WORDS(run, "rng", OL_INT64, driver->rng);
  KEEP_WORDS(run, "output_rng", OL_INT64, driver->output_rng);
  KEEP_WORDS(run, "history_kept", OL_INT64, driver->history.kept);
  driver->scratch = ol_pool_take_raw(&run->pool, 4 * run->n, sizeof(double));
  driver->report.x = ol_pool_take_raw(&run->pool, run->n, sizeof(double));
  driver->report.g = ol_pool_take_raw(&run->pool, run->n, sizeof(double));
}

ol_status ol_driver_start(ol_driver *driver, double *x0, ol_error *err) {
  ol_run *run = &driver->run;
  const ol_settings *settings = &run->settings;
  const ol_requests *requests = &driver->requests;
  run->n = run->problem->size;
  if (!ol_all_finite(run->n, x0))
    return ol_fail(err, OL_INVALID, "the start has an entry that is NaN or infinite");
  if (run->prox)
    OL_TRY(ol_method_check_prox(driver->method, run->prox, err));
  ol_project(run->prox, x0, NULL);
  declare_state(driver);
  void *options = ol_pool_take_raw(&run->pool, 1, driver->method->size);
  OL_TRY(ol_pool_check(&run->pool, err));
  driver->options_given = memcpy(options, driver->self, driver->method->size);

  run->x0 = x0;
  ol_copy(run->n, x0, run->here.x);
  run->problem->evals = (ol_evals){0};
  run->flags = driver->method->flags;
  run->mapping_step = 1;
  run->batch_value = NAN;
  run->rng = &driver->rng;
  driver->rng = ol_rng_seeded((uint64_t)settings->seed);
  driver->output_rng = ol_rng_split(&driver->rng, UINT64_MAX);
  driver->coarse_epsilon = pow(run->problem->epsilon, 0.75);
  driver->probe_share = pow(run->problem->epsilon, 2.0 / 3);
  driver->scales.value = NAN;
  driver->scales.unbounded_below = -INFINITY;
  driver->scales.best_value = INFINITY;
  driver->pulse_stride = 1;
  driver->default_budget =
      settings->max_iter < 0 && isnan(settings->epochs) && isnan(settings->max_time);
  if (driver->output)
    ol_copy(run->n, x0, driver->output);
  set_lr(driver);
  OL_TRY(start_method(driver, driver->method, driver->self, err));
  set_budgets(driver);
  int64_t width = OL_HISTORY_COLUMNS + requests->metric_count + (requests->record_x ? run->n : 0) +
                  (run->companion ? run->n : 0);
  return ol_history_start(&driver->history, width, requests->record == OL_NEVER, driver->max_iter,
                          err);
}

void ol_driver_release(ol_driver *driver) {
  for (; driver->started; driver->started = driver->started->next)
    if (driver->started->stage.method->release)
      driver->started->stage.method->release(driver->started->stage.self);
  ol_history_release(&driver->history);
  ol_classification_release(&driver->run.point);
  ol_pool_free(&driver->run.pool);
}
