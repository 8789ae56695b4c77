#include "problem/batch.h"

#include "kernels/vector.h"
#include "kernels/vector_kernels.h"

ol_status ol_rows_gradient(ol_problem *problem, const ol_rows *rows, const double *x, double *g,
                           ol_error *err) {
  ol_problem *loss;
  OL_TRY(ol_select_rows(problem, rows, &loss, err));
  return ol_loss_gradient(loss, x, g, err);
}

static int64_t penalized(const ol_problem *problem) {
  return problem->l2 > 0 ? problem->size - problem->intercepts : 0;
}

double ol_l2_value(const ol_problem *problem, const double *x) {
  return problem->l2 / 2 * ol_dot(penalized(problem), x, x);
}

void ol_add_l2(const ol_problem *problem, ol_dtype dtype, const void *x, void *g) {
  if (problem->l2 > 0)
    ol_vector_kernels(dtype)->combine(penalized(problem), problem->l2, x, 1, g, g);
}

void ol_add_l2_hessian(const ol_problem *problem, double *hessian) {
  for (int64_t i = 0; i < penalized(problem); i++)
    hessian[i * (problem->size + 1)] += problem->l2;
}
