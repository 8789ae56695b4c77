#include "solve/pace.h"

#include "kernels/vector.h"
#include "solve/driver.h"

#include <float.h>

static const double FRACTION = 0.5, MOST_GROWTH = 2, RECOVERY = 1.2, ROUNDING_UNITS = 64;

void ol_pace_start(ol_pace *pace, ol_run *run, int64_t batch) {
  pace->at.trust = pace->at.setback = 1;
  ol_smoothness_start(&pace->smoothness, run, batch);
  ol_run_state(run, "round_start", OL_FLOAT64, run->n, &pace->best);
  ol_run_keep(run, "pace", OL_FLOAT64, sizeof pace->at / sizeof(double), &pace->at);
  run->fallback = pace->best;
  run->fallback_value = &pace->at.value;
}

/* Where rounding hides the change of the value, the gradient still shows an instability. */
static bool is_worse(const ol_pace *pace, const ol_run *run) {
  double rise = run->here.f - pace->at.value;
  double rounding = ROUNDING_UNITS * run->problem->epsilon * fabs(pace->at.value);
  if (!isfinite(run->here.grad_norm) || !(rise <= rounding))
    return true;
  return rise >= -rounding && run->here.grad_norm > 4 * pace->at.grad_norm;
}

/* A callback may have changed the objective, and with it the value to beat. */
static ol_status measure_best_again(ol_pace *pace, ol_run *run, ol_error *err) {
  ol_driver *driver = ol_driver_of(run);
  OL_TRY(ol_driver_look_at(driver, pace->best, err));
  pace->at.value = driver->report.f;
  pace->at.grad_norm = driver->report.grad_norm;
  return OL_OK;
}

ol_status ol_pace_judge(ol_pace *pace, ol_run *run, bool *failed, ol_error *err) {
  OL_TRY(ol_driver_measure(ol_driver_of(run), &run->here, err));
  *failed = pace->at.lr != 0 && is_worse(pace, run);
  if (!*failed)
    return OL_OK;
  OL_TRY(measure_best_again(pace, run, err));
  *failed = is_worse(pace, run);
  return OL_OK;
}

void ol_pace_back_off(ol_pace *pace) {
  pace->at.setback = fmin(2 * pace->at.setback, 1024);
  pace->at.trust = fmax(pace->at.trust / pace->at.setback, DBL_EPSILON);
  pace->at.lr = fmax(pace->at.lr / pace->at.setback, DBL_MIN);
}

ol_status ol_pace_go_on(ol_pace *pace, ol_run *run, ol_error *err) {
  bool first = pace->at.lr == 0;
  double l;
  OL_TRY(ol_smoothness_estimate(&pace->smoothness, run, first ? NULL : pace->best, &l, err));
  /* Where the l2 term alone contracts within a round, longer steps only add variance. */
  double steps = (double)ol_epoch_size(run->problem) / (double)pace->smoothness.batch;
  l += fmin(l, run->problem->l2 * steps);
  pace->at.setback = 1;
  pace->at.trust = fmin(pace->at.trust * RECOVERY, 1);
  double longest = first ? DBL_MAX : fmin(MOST_GROWTH * pace->at.lr, DBL_MAX);
  double wanted = isnormal(l) ? pace->at.trust * FRACTION / l : first ? 1 : longest;
  pace->at.lr = fmax(fmin(wanted, longest), DBL_MIN);
  pace->at.value = run->here.f;
  pace->at.grad_norm = run->here.grad_norm;
  ol_copy(run->n, run->here.x, pace->best);
  return OL_OK;
}
