/* Newton's method in a trust region (More and Sorensen, 1983). Each step is the global minimizer of
 * the quadratic model within the radius, so it leaves a strict saddle even where g = 0. */
#include "methods/trust_region.h"

#include "kernels/vector.h"
#include "methods/parts/model.h"

typedef struct {
  double radius;
  int subproblem;
  ol_model model;
} trust_region;

static const ol_option options[] = {
    OL_REAL(trust_region, radius, 1, OL_POSITIVE),
    OL_CHOICE(trust_region, subproblem, -1, ol_subproblem_choices),
    {0},
};

static ol_status start_with(ol_run *run, trust_region *method, ol_model_form form, ol_error *err) {
  ol_run_keep(run, "radius", OL_FLOAT64, 1, &method->radius);
  return ol_model_start(run, &method->model, form, err);
}

static ol_status start(ol_run *run, void *self, ol_error *err) {
  trust_region *method = self;
  bool matrix = ol_wants_matrix(run, method->subproblem);
  return start_with(run, method, matrix ? OL_MODEL_MATRIX : OL_MODEL_PRODUCTS, err);
}

static ol_status start_gauss_newton(ol_run *run, void *self, ol_error *err) {
  return start_with(run, self, OL_MODEL_GAUSS_NEWTON, err);
}

static ol_status step(ol_run *run, void *self, ol_error *err) {
  trust_region *method = self;
  ol_model *model = &method->model;
  OL_TRY(ol_model_prepare(run, model, err));
  while (run->outcome == OL_RUNNING) {
    ol_attempt attempt;
    OL_TRY(ol_model_try(run, model, method->radius, 0, &attempt, err));
    if (attempt.lost)
      break;
    method->radius = ol_next_radius(method->radius, ol_norm(run->n, model->step), attempt.ratio);
    if (attempt.ratio >= OL_ACCEPTABLE) {
      ol_progress_accept(run, &model->progress, &attempt);
      break;
    }
  }
  return OL_OK;
}

static ol_status test(ol_run *run, void *self, ol_error *err) {
  return ol_model_test(run, &((trust_region *)self)->model, err);
}

static void forget(ol_run *run, void *self) {
  (void)run;
  trust_region *method = self;
  method->radius = 1;
  ol_progress_forget(&method->model.progress);
}

static void release(void *self) { ol_model_release(&((trust_region *)self)->model); }

const ol_method ol_method_trust_region = {
    .name = "trust_region",
    .flags = OL_TAKES_SPHERE | OL_TAKES_NO_LR,
    .options = options,
    .size = sizeof(trust_region),
    .start = start,
    .step = step,
    .test = test,
    .forget = forget,
    .release = release,
};

const ol_method ol_gauss_newton_region = {
    .name = "gauss_newton",
    .options = options,
    .size = sizeof(trust_region),
    .start = start_gauss_newton,
    .step = step,
    .forget = forget,
    .release = release,
};
