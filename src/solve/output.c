/* What a run hands back: the chosen iterate and the history's rows. */
#include "solve/driver.h"

#include "core/clock.h"
#include "kernels/vector.h"
#include "solve/scrutiny.h"

bool ol_driver_returns_blend(const ol_driver *driver) {
  int output = driver->run.settings.output;
  return (output == OL_OUTPUT_AVERAGE || output == OL_OUTPUT_RANDOM) &&
         (driver->run.flags & OL_FIXED_STEP);
}

void ol_driver_track_output(ol_driver *driver) {
  ol_run *run = &driver->run;
  if (run->settings.output == OL_OUTPUT_BEST || run->iteration < driver->counts.next_pick)
    return;
  const double *x = run->averaged ? run->averaged : ol_driver_x(driver);
  driver->counts.next_pick = run->iteration + 1;
  if (!ol_all_finite(run->n, x))
    return;
  if (run->settings.output == OL_OUTPUT_AVERAGE) {
    double share = 1 / (double)++driver->counts.averaged;
    ol_combine(run->n, 1 - share, driver->output, share, x, driver->output);
    return;
  }
  /* A reservoir of one: iterate t stays the pick beyond iteration u with probability t / u. */
  ol_copy(run->n, x, driver->output);
  double stays = (double)run->iteration / (1 - ol_rng_uniform(&driver->output_rng));
  driver->counts.next_pick = stays < 0x1p62 ? (int64_t)stays + 1 : INT64_MAX;
}

/* What the best point has least of. A game's value says nothing of how near its solution is. */
static double merit_of(const ol_run *run, const ol_iterate *point) {
  return run->flags & OL_MINIMAX ? point->grad_norm : point->f;
}

void ol_driver_track_best(ol_driver *driver, const ol_iterate *point) {
  double merit = merit_of(&driver->run, point);
  if (driver->run.settings.output != OL_OUTPUT_BEST || !(merit < driver->scales.best_value))
    return;
  driver->scales.best_value = merit;
  ol_copy(driver->run.n, point->x, driver->output);
}

const double *ol_driver_output(ol_driver *driver) {
  return driver->output ? driver->output : ol_driver_x(driver);
}

ol_status ol_driver_look_at(ol_driver *driver, const double *x, ol_error *err) {
  ol_run *run = &driver->run;
  ol_evals evals = run->problem->evals;
  ol_copy(run->n, x, driver->report.x);
  driver->report.evaluated = false;
  ol_status status = ol_run_evaluate(run, &driver->report, err);
  run->problem->evals = evals;
  OL_TRY(status);
  return ol_driver_measure(driver, &driver->report, err);
}

ol_status ol_driver_draft_row(ol_driver *driver, const ol_iterate *known, ol_error *err) {
  const ol_run *run = &driver->run;
  const ol_requests *requests = &driver->requests;
  double *row;
  OL_TRY(ol_history_draft(&driver->history, &row, err));
  row[OL_HISTORY_ITERATION] = (double)run->iteration;
  row[OL_HISTORY_SAMPLES] = (double)driver->counts.spent;
  row[OL_HISTORY_SECONDS] = ol_driver_seconds(driver);
  row[OL_HISTORY_VALUE] = known ? known->f : NAN;
  row[OL_HISTORY_GRAD_NORM] = known ? known->grad_norm : NAN;
  row[OL_HISTORY_BATCH_VALUE] = run->batch_value;
  double *metrics = row + OL_HISTORY_COLUMNS;
  if (requests->record_x)
    ol_copy(run->n, ol_driver_x(driver), metrics + requests->metric_count);
  if (run->companion)
    ol_copy(run->n, run->companion, row + driver->history.width - run->n);
  if (requests->metric_count) {
    double began = ol_clock();
    OL_TRY(requests->metrics(driver, ol_driver_x(driver), metrics, err));
    driver->clock_origin += ol_clock() - began;
  }
  return OL_OK;
}

static bool is_finite(const ol_run *run, const ol_iterate *point) {
  return isfinite(point->f) && isfinite(point->grad_norm) && ol_all_finite(run->n, point->x);
}

static ol_status evaluate_last(ol_driver *driver, const ol_iterate **last, ol_error *err) {
  ol_iterate *here = &driver->run.here;
  *last = here->evaluated ? here : &driver->report;
  return here->evaluated ? ol_driver_measure(driver, here, err)
                         : ol_driver_look_at(driver, ol_driver_x(driver), err);
}

/* A run that converged returns the point that passed the test. */
static bool returns_last(const ol_driver *driver, const ol_iterate *last) {
  const ol_run *run = &driver->run;
  if (!driver->output)
    return true;
  if (run->settings.output != OL_OUTPUT_BEST)
    return run->outcome == OL_CONVERGED && !driver->counts.report_converged;
  double best = driver->scales.best_value;
  if ((run->flags & OL_MINIMAX) && run->outcome == OL_CONVERGED)
    return true;
  return merit_of(run, last) <=
         best + (run->outcome == OL_CONVERGED ? driver->coarse_epsilon * fabs(best) : 0);
}

/* `report` holds the last iterate, and afterwards the better of that and the fallback. */
static ol_status fall_back_if_worse(ol_driver *driver, ol_error *err) {
  double last = is_finite(&driver->run, &driver->report) ? driver->report.f : INFINITY;
  if (last <=
      *driver->run.fallback_value + driver->coarse_epsilon * fabs(*driver->run.fallback_value))
    return OL_OK;
  OL_TRY(ol_driver_look_at(driver, driver->run.fallback, err));
  return driver->report.f < last ? OL_OK : ol_driver_look_at(driver, ol_driver_x(driver), err);
}

/* The output, or failing that the iterate before the last, or the start. */
static ol_status choose_point(ol_driver *driver, const ol_iterate *last, const ol_iterate **point,
                              ol_error *err) {
  ol_run *run = &driver->run;
  *point = last;
  if (!returns_last(driver, last)) {
    *point = &driver->report;
    OL_TRY(ol_driver_look_at(driver, driver->output, err));
    if (run->outcome == OL_CONVERGED && !driver->counts.report_converged)
      ol_run_finish(run, OL_STOPPED, "output",
                    "the last iterate converged, but an earlier one has a lower value");
  }
  if (run->fallback && run->outcome == OL_BUDGET && !driver->output && !run->here.evaluated)
    OL_TRY(fall_back_if_worse(driver, err));
  if (is_finite(run, *point))
    return OL_OK;
  if (run->outcome != OL_RUNNING && run->outcome != OL_NONFINITE && run->outcome != OL_UNBOUNDED)
    ol_driver_finish_nonfinite(driver, *point);
  if (run->iteration == 0)
    return OL_OK;
  *point = &driver->report;
  OL_TRY(ol_driver_look_at(driver, run->trial.x, err));
  return is_finite(run, *point) ? OL_OK : ol_driver_look_at(driver, run->x0, err);
}

ol_status ol_driver_result(ol_driver *driver, ol_result *result, ol_error *err) {
  ol_run *run = &driver->run;
  ol_problem *problem = run->problem;
  const ol_iterate *last;
  OL_TRY(evaluate_last(driver, &last, err));
  *result = (ol_result){.history_rows = driver->history.kept.count, .evals = problem->evals};
  result->evals.samples = driver->counts.spent;
  if (ol_history_latest(&driver->history) < run->iteration &&
      (is_finite(run, last) || result->history_rows == 0)) {
    OL_TRY(ol_driver_draft_row(driver, last, err));
    result->history_rows++;
  }
  OL_TRY(choose_point(driver, last, &result->point, err));
  if (run->outcome == OL_BUDGET && result->point == &driver->report) {
    ol_driver_test_goals(driver, result->point);
    driver->counts.report_converged = run->outcome == OL_CONVERGED;
  }
  if (run->outcome == OL_CONVERGED)
    OL_TRY(ol_driver_certify(driver, result->point, err));
  bool certified = run->outcome == OL_CONVERGED && run->classified && run->settings.certify;
  result->classification = certified ? &run->point : NULL;
  return OL_OK;
}
