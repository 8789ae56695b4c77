/* Noisy gradient descent (Ge, Huang, Jin and Yuan, 2015): x -= lr (g + noise xi), with xi uniform
 * on the unit sphere, and then the projection on the set. */
#include "kernels/vector.h"
#include "methods/parts/gradient_step.h"
#include "methods/parts/iterate.h"
#include "methods/parts/verdict.h"

/* Without `lr` there is no step length to decay, so the noise fades instead. */
#define FADING 0.99
#define FIRST_KICK 0.01

typedef struct {
  double noise;
  ol_gradient_step rule;
  int64_t began; /* the iteration from which the noise fades */
  double *kick;
} noisy_gd;

static const ol_option options[] = {OL_REAL(noisy_gd, noise, NAN, OL_NON_NEGATIVE), {0}};

static ol_status start(ol_run *run, void *self, ol_error *err) {
  (void)err;
  noisy_gd *method = self;
  method->kick = ol_pool_doubles(&run->pool, run->n);
  ol_gradient_step_start(run, &method->rule, 0);
  ol_run_keep(run, "began", OL_INT64, 1, &method->began);
  return OL_OK;
}

static ol_status step(ol_run *run, void *self, ol_error *err) {
  noisy_gd *method = self;
  double radius;
  if (run->has_lr) {
    double lr;
    OL_TRY(ol_run_lr(run, &lr, err));
    ol_combine(run->n, 1, run->here.x, -lr, run->here.g, run->trial.x);
    radius = lr * (isnan(method->noise) ? 1 : method->noise);
  } else {
    OL_TRY(ol_gradient_step_take(run, &method->rule, &run->here, err));
    bool scaled = !isnan(method->noise) && (method->rule.length > 0 || method->noise == 0);
    radius = scaled ? method->rule.length * method->noise : FIRST_KICK * ol_size_of_x(run);
    radius *= pow(FADING, (double)(run->iteration - method->began));
  }
  ol_draw_on_sphere(run, radius, method->kick);
  ol_axpy(run->n, 1, method->kick, run->trial.x);
  ol_project(run->prox, run->trial.x, NULL);
  ol_run_advance(run, false);
  return OL_OK;
}

static ol_status test(ol_run *run, void *self, ol_error *err) {
  noisy_gd *method = self;
  bool refused = false;
  OL_TRY(ol_run_test_gradient(run, err));
  if (method->noise != 0)
    OL_TRY(ol_refuse_saddle(run, &refused, err));
  if (refused)
    method->began = run->iteration;
  return OL_OK;
}

const ol_method ol_method_noisy_gd = {
    .name = "noisy_gd",
    .flags = OL_TAKES_SET | OL_FIXED_STEP,
    .options = options,
    .size = sizeof(noisy_gd),
    .start = start,
    .step = step,
    .test = test,
};
