/* Counts evaluations, and hands them to the kind or to a stand-in. */
#include "problem/problem.h"

#include "core/interrupt.h"
#include "kernels/vector.h"
#include "linalg/dense.h"
#include "problem/stand_ins.h"

#include <math.h>

double ol_gradient_epsilon(const ol_problem *problem) {
  return problem->kind->gradient ? problem->epsilon : pow(problem->epsilon, 0.75);
}

double ol_hessian_epsilon(const ol_problem *problem) {
  return problem->kind->hvp || problem->kind->hessian ? problem->epsilon
                                                      : pow(ol_gradient_epsilon(problem), 2.0 / 3);
}

ol_status ol_value(ol_problem *problem, const double *x, double *f, ol_error *err) {
  OL_TRY(ol_interrupt_check(err));
  problem->evals.value++;
  return problem->kind->value(problem, x, f, err);
}

ol_status ol_gradient(ol_problem *problem, const double *x, double *f, double *g, ol_error *err) {
  OL_TRY(ol_interrupt_check(err));
  problem->evals.grad++;
  problem->evals.samples += ol_epoch_size(problem);
  problem->evals.value += f && problem->kind->gradient;
  OL_TRY((problem->kind->gradient ? problem->kind->gradient
                                  : ol_gradient_by_differences)(problem, x, f, g, err));
  if (problem->maximized)
    ol_turn_to_field(problem, g);
  return OL_OK;
}

void ol_turn_to_field(const ol_problem *problem, double *g) {
  g += problem->size - problem->maximized;
  ol_scale(problem->maximized, -1, g, g);
}

ol_status ol_gradient_float32(ol_problem *problem, const float *x, double *f, float *g,
                              ol_error *err) {
  problem->evals.grad++;
  problem->evals.samples += ol_epoch_size(problem);
  problem->evals.value += f != NULL;
  return problem->kind->gradient_float32(problem, x, f, g, err);
}

ol_status ol_hvp(ol_problem *problem, const double *x, const double *v, double *product,
                 ol_error *err) {
  OL_TRY(ol_interrupt_check(err));
  problem->evals.hvp++;
  if (problem->kind->hvp)
    return problem->kind->hvp(problem, x, v, product, err);
  if (problem->kind->hessian)
    return ol_hvp_by_hessian(problem, x, v, product, err);
  return ol_product_by_differences(problem, x, NULL, v, product, err);
}

ol_status ol_hessian(ol_problem *problem, const double *x, double *hessian, ol_error *err) {
  problem->evals.hessian++;
  OL_TRY((problem->kind->hessian ? problem->kind->hessian : ol_hessian_by_products)(problem, x,
                                                                                    hessian, err));
  ol_symmetrize(problem->size, hessian);
  return OL_OK;
}

ol_status ol_third(ol_problem *problem, const double *x, const double *u, const double *v,
                   double *product, ol_error *err) {
  if (problem->kind->third)
    return problem->kind->third(problem, x, u, v, product, err);
  return ol_product_by_differences(problem, x, u, v, product, err);
}

ol_status ol_residuals(ol_problem *problem, const double *x, double *r, double *jacobian,
                       ol_error *err) {
  if (!problem->kind->residuals)
    return ol_fail(err, OL_INVALID, "this needs residuals: make the problem with ol.least_squares");
  problem->evals.value += r != NULL;
  problem->evals.grad += jacobian != NULL;
  problem->evals.samples += jacobian ? ol_epoch_size(problem) : 0;
  return problem->kind->residuals(problem, x, r, jacobian, err);
}

void ol_problem_release(ol_problem *problem) {
  if (problem->kind)
    problem->kind->release(problem);
  ol_pool_free(&problem->scratch);
}
