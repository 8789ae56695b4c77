#include "methods/cubic.h"

#include "methods/parts/iterate.h"

#include <float.h>

static const ol_option options[] = {
    OL_REAL(ol_cubic, sigma, NAN, OL_POSITIVE),
    OL_REAL(ol_cubic, L2, NAN, OL_POSITIVE),
    OL_BOOLEAN(ol_cubic, adaptive, false),
    OL_CHOICE(ol_cubic, subproblem, -1, ol_subproblem_choices),
    {0},
};

ol_status ol_cubic_start(ol_run *run, void *self, ol_error *err) {
  ol_cubic *method = self;
  if (!isnan(method->sigma) && !isnan(method->L2))
    return ol_fail(err, OL_INVALID, "give 'sigma' or 'L2', not both: sigma is L2 / 2");
  if (!isnan(method->L2))
    method->sigma = method->L2 / 2;
  if (isnan(method->sigma)) {
    static const ol_unused_option unused[] = {{"adaptive", "no 'sigma' or 'L2' is given to fix"},
                                              {0}};
    run->unused = method->adaptive ? NULL : unused;
    method->sigma = 1;
    method->adaptive = true;
  }
  ol_run_keep(run, "sigma", OL_FLOAT64, 1, &method->sigma);
  bool matrix = ol_wants_matrix(run, method->subproblem);
  return ol_model_start(run, &method->model, matrix ? OL_MODEL_MATRIX : OL_MODEL_PRODUCTS, err);
}

/* A fixed constant that does bound the Hessian's change never has a step refused. One that does not
 * is doubled, for that step only. */
ol_status ol_cubic_advance(ol_run *run, void *self, ol_error *err) {
  ol_cubic *method = self;
  ol_model *model = &method->model;
  OL_TRY(ol_model_prepare(run, model, err));
  /* On an objective of a tiny scale, the usual first constant gives a step that rounding drops. */
  double suited = run->here.grad_norm / pow(ol_size_of_x(run), 2);
  if (method->adaptive && run->iteration == 0 && suited > 0 &&
      suited < run->problem->epsilon * method->sigma)
    method->sigma = suited;
  for (double sigma = method->sigma; run->outcome == OL_RUNNING; sigma *= 2) {
    ol_attempt attempt;
    OL_TRY(ol_model_try(run, model, 0, fmin(sigma, DBL_MAX), &attempt, err));
    if (attempt.lost)
      break;
    if (isinf(sigma))
      return ol_model_give_up(run, err);
    if (attempt.ratio >= OL_ACCEPTABLE) {
      if (method->adaptive)
        method->sigma = attempt.ratio > 0.9 ? fmax(sigma / 2, DBL_MIN) : sigma;
      ol_progress_accept(run, &model->progress, &attempt);
      break;
    }
  }
  return OL_OK;
}

ol_status ol_cubic_test(ol_run *run, void *self, ol_error *err) {
  return ol_model_test(run, &((ol_cubic *)self)->model, err);
}

void ol_cubic_release(void *self) { ol_model_release(&((ol_cubic *)self)->model); }

const ol_method ol_method_cubic = {
    .name = "cubic",
    .flags = OL_TAKES_SPHERE | OL_TAKES_NO_LR,
    .options = options,
    .size = sizeof(ol_cubic),
    .start = ol_cubic_start,
    .step = ol_cubic_advance,
    .test = ol_cubic_test,
    .release = ol_cubic_release,
};
