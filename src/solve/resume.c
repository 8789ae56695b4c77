/* Saving and restoring what a run holds besides its declared state. */
#include "solve/checkpoint.h"

#include "kernels/vector.h"

#include <stdio.h>

/* A problem is known by its value and its gradient's norm at the saved point. */
enum { MARK_VALUE, MARK_SLOPE, MARK_START, MARKS };

static ol_status take_marks(ol_driver *driver, const double *x, double *marks, ol_error *err) {
  OL_TRY(ol_driver_look_at(driver, x, err));
  marks[MARK_VALUE] = driver->report.f;
  marks[MARK_START] = fmax(driver->scales.value, 0);
  marks[MARK_SLOPE] = ol_norm(driver->run.n, driver->report.g);
  return OL_OK;
}

ol_status ol_driver_add_state(ol_driver *driver, ol_bundle *bundle, ol_error *err) {
  ol_run *run = &driver->run;
  const ol_history *history = &driver->history;
  double marks[MARKS] = {run->here.f, ol_norm(run->n, run->here.g), fmax(driver->scales.value, 0)};
  const double *x = ol_driver_x(driver);
  if (!run->here.evaluated)
    OL_TRY(take_marks(driver, x, marks, err));
  OL_TRY(ol_bundle_add_data(bundle, "marks", OL_FLOAT64, OL_VECTOR_SHAPE(MARKS), marks, err));
  OL_TRY(ol_bundle_add_data(bundle, "history", OL_FLOAT64,
                            OL_MATRIX_SHAPE(history->kept.count, history->width), history->rows,
                            err));
  if (history->loss_count > 0)
    OL_TRY(ol_bundle_add_data(bundle, "losses", OL_FLOAT64, OL_VECTOR_SHAPE(history->loss_count),
                              history->losses, err));
  /* A run that a budget or a callback ended may go on. */
  bool over = run->outcome != OL_RUNNING && run->outcome != OL_BUDGET && run->outcome != OL_STOPPED;
  memset(&driver->saved, 0, sizeof driver->saved);
  driver->saved.evaluated = run->here.evaluated;
  if (over) {
    driver->saved.outcome = run->outcome;
    snprintf(driver->saved.reason, sizeof driver->saved.reason, "%s", run->reason);
    snprintf(driver->saved.message, sizeof driver->saved.message, "%s", run->message);
    run->reason = driver->saved.reason;
  }
  driver->scales.seconds = ol_driver_seconds(driver);
  return ol_checkpoint_add_state(bundle, &driver->state, err);
}

/* Another machine or thread count rounds otherwise, and near a solution both marks may be all
 * rounding: so a difference must also show beside the objective's size at the start. */
static bool marks_differ(const ol_driver *driver, const double *a, const double *b) {
  double tolerance = 100 * driver->coarse_epsilon;
  double scale = fabs(a[MARK_VALUE]) + a[MARK_SLOPE] + sqrt(tolerance) * a[MARK_START];
  return fabs(a[MARK_VALUE] - b[MARK_VALUE]) > tolerance * scale ||
         fabs(a[MARK_SLOPE] - b[MARK_SLOPE]) > sqrt(tolerance) * scale;
}

/* `*same` says whether it is the same to the last digit. */
static ol_status check_problem(ol_driver *driver, const ol_bundle *bundle, const char *path,
                               bool *same, ol_error *err) {
  const ol_tensor *x, *saved;
  OL_TRY(ol_checkpoint_find(bundle, path, "run.x", OL_FLOAT64, driver->run.n, &x, err));
  OL_TRY(ol_checkpoint_find(bundle, path, "marks", OL_FLOAT64, MARKS, &saved, err));
  const double *then = ol_tensor_data(saved);
  double now[MARKS], again[MARKS];
  OL_TRY(take_marks(driver, ol_tensor_data(x), now, err));
  *same = then[MARK_VALUE] == now[MARK_VALUE] && then[MARK_SLOPE] == now[MARK_SLOPE];
  if (!marks_differ(driver, then, now) && isnan(then[MARK_VALUE]) == isnan(now[MARK_VALUE]))
    return OL_OK;
  OL_TRY(take_marks(driver, ol_tensor_data(x), again, err));
  if (marks_differ(driver, now, again))
    return OL_OK; /* a noisy objective has no marks */
  return ol_fail(err, OL_INVALID,
                 "the checkpoint %s is of another problem: at its point, the value and the "
                 "gradient's norm were %.10g and %.10g, and are now %.10g and %.10g",
                 path, then[MARK_VALUE], then[MARK_SLOPE], now[MARK_VALUE], now[MARK_SLOPE]);
}

ol_status ol_driver_restore(ol_driver *driver, const ol_bundle *bundle, const char *path,
                            ol_error *err) {
  ol_run *run = &driver->run;
  ol_history *history = &driver->history;
  const ol_tensor *kept, *rows, *losses = NULL;
  bool same;
  OL_TRY(check_problem(driver, bundle, path, &same, err));
  OL_TRY(ol_checkpoint_find(bundle, path, "run.history_kept", OL_INT64, 2, &kept, err));
  int64_t count = ol_min(ol_max(*(const int64_t *)ol_tensor_data(kept), 0), INT32_MAX);
  OL_TRY(
      ol_checkpoint_find(bundle, path, "history", OL_FLOAT64, count * history->width, &rows, err));
  const double *cells = ol_tensor_data(rows);
  for (int64_t at = OL_HISTORY_ITERATION; at < ol_tensor_size(rows); at += history->width)
    if (!(cells[at] >= 0 && cells[at] < 0x1p62)) /* the digest does not cover the history */
      return ol_fail(err, OL_IO, "the checkpoint %s has been changed since it was written", path);
  OL_TRY(ol_reserve(&history->rows, ol_tensor_size(rows), sizeof(double), err));
  if (ol_bundle_find(bundle, "losses")) {
    OL_TRY(ol_checkpoint_find(bundle, path, "losses", OL_FLOAT64, -1, &losses, err));
    OL_TRY(ol_reserve(&history->losses, ol_tensor_size(losses) + 1, sizeof(double), err));
  }
  OL_TRY(ol_checkpoint_restore_state(bundle, path, &driver->state, err));

  history->loss_count = losses ? ol_tensor_size(losses) : 0;
  if (losses)
    ol_copy(history->loss_count, ol_tensor_data(losses), history->losses);
  ol_copy(ol_tensor_size(rows), ol_tensor_data(rows), history->rows);
  run->here.evaluated = driver->saved.evaluated;
  run->trial.evaluated = run->classified = false;
  run->outcome = (ol_outcome)driver->saved.outcome;
  run->reason = driver->saved.reason;
  memcpy(run->message, driver->saved.message, sizeof run->message);
  driver->next_pulse = 0;
  /* A change that passes for rounding may still have moved the solution. */
  if (run->outcome == OL_CONVERGED && !same) {
    run->outcome = OL_RUNNING;
    run->here.evaluated = false;
    driver->counts.examined = driver->counts.report_converged = false;
    if (driver->method->forget)
      driver->method->forget(run, driver->self);
  }
  return OL_OK;
}
