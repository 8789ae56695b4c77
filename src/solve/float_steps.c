#include "solve/float_steps.h"

#include "kernels/vector.h"
#include "kernels/vector_kernels.h"
#include "solve/driver.h"

/* Below this many unknowns, converting at each step costs next to nothing. */
enum { MANY_UNKNOWNS = 1 << 14, TEST_PERIOD = 16 };

bool ol_float_steps_suit(const ol_run *run, const ol_updater *updater) {
  const ol_problem *problem = run->problem;
  return problem->dtype == OL_FLOAT32 && problem->kind->gradient_float32 && !run->prox &&
         !updater->lookahead && run->n >= MANY_UNKNOWNS && run->settings.output == OL_OUTPUT_LAST;
}

ol_status ol_float_steps_start(ol_float_steps *self, ol_run *run, ol_updater *updater,
                               const ol_rule *rule, ol_error *err) {
  self->updater = updater;
  run->flags |= OL_OWN_GRADIENTS | OL_EVALUATES_ITSELF | OL_HOLDS_ITERATE;
  ol_updater_start(updater, rule, run->n, OL_FLOAT32, false, &ol_driver_of(run)->state);
  ol_run_state(run, "iterate", OL_FLOAT32, run->n, &self->x);
  ol_run_state(run, "previous", OL_FLOAT32, run->n, &self->previous);
  ol_run_state(run, "estimate", OL_FLOAT32, run->n, &self->g);
  run->estimate = self->estimate = ol_pool_doubles(&run->pool, run->n);
  OL_TRY(ol_pool_check(&run->pool, err));
  return ol_convert(run->n, OL_FLOAT64, run->here.x, OL_FLOAT32, self->x, err);
}

static void widen(const ol_float_steps *self, const float *from, double *to) {
  ol_error never;
  ol_convert(self->updater->n, OL_FLOAT32, from, OL_FLOAT64, to, &never);
}

/* The driver falls back on the point in `trial`, should this one turn out not to be finite. */
void ol_float_steps_read(const ol_float_steps *self, const ol_run *run, double *x) {
  widen(self, self->previous, run->trial.x);
  widen(self, self->x, x);
  widen(self, self->g, self->estimate);
}

/* The sum of squares in float32 is rough and may leave the range, so doubt leads to a test. */
static bool needs_test(const ol_float_steps *self, const ol_run *run, double f) {
  double norm = sqrt(ol_vector_kernels(OL_FLOAT32)->dot(run->n, self->g, self->g));
  return run->iteration % TEST_PERIOD == 0 || !isfinite(f) || !isfinite(norm) ||
         norm < 1.01 * run->settings.tol || f <= run->settings.target;
}

/* A step that hands its point to the driver makes no update; the next call does. */
ol_status ol_float_steps_take(ol_float_steps *self, ol_run *run, ol_error *err) {
  ol_iterate *here = &run->here;
  if (!here->evaluated || run->iteration == 0) {
    OL_TRY(ol_gradient_float32(run->problem, self->x, &here->f, self->g, err));
    if (run->iteration > 0 && needs_test(self, run, here->f)) {
      widen(self, self->x, here->x);
      widen(self, self->g, here->g);
      widen(self, self->previous, run->trial.x);
      here->evaluated = true;
      return OL_OK;
    }
  }
  double lr;
  OL_TRY(ol_run_lr(run, &lr, err));
  float *next = self->previous;
  ol_updater_apply(self->updater, lr, self->x, self->g, next);
  self->previous = self->x;
  self->x = next;
  run->trial.f = here->f;
  ol_run_count_steps(run, 1);
  return OL_OK;
}
