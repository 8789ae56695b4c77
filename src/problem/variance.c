/* How much the gradients of single rows differ. */
#include "core/interrupt.h"
#include "kernels/vector.h"
#include "problem/linear_model.h"

#include <math.h>

enum { STREAM_DRAWS = 4096 };

/* Welford's recurrence, which loses nothing where the mean is large. */
static ol_status variance_by_rows(ol_problem *problem, const double *x, double *mean, double *g,
                                  double *variance, ol_error *err) {
  int64_t n = problem->size, count = problem->rows ? problem->rows : STREAM_DRAWS;
  ol_rng rng = ol_rng_seeded(0);
  double squares = 0;
  for (int64_t i = 0; i < count; i++) {
    ol_problem *loss;
    OL_TRY(ol_interrupt_check(err));
    OL_TRY(ol_select_batch(problem, &(ol_batch){{i, 1}, &rng, i + 1}, &loss, err));
    OL_TRY(loss->kind->gradient(loss, x, NULL, g, err));
    ol_subtract(n, g, mean, g);
    ol_axpy(n, 1 / (double)(i + 1), g, mean);
    squares += ol_dot(n, g, g) * (double)i / (double)(i + 1);
  }
  *variance = squares / (double)count;
  return OL_OK;
}

/* For wide sparse rows, whose gradients are nearly orthogonal: the mean square less the square of
 * the mean, at the cost of the entries. */
static ol_status variance_by_slopes(ol_linear_model *model, const double *x, double *mean,
                                    double *slopes, double *variance, ol_error *err) {
  ol_problem *problem = &model->whole.base;
  int64_t width = model->design.width;
  double l2 = problem->l2;
  problem->l2 = 0;
  model->kept_slopes = slopes;
  ol_status status = ol_gradient(problem, x, NULL, mean, err);
  model->kept_slopes = NULL;
  problem->l2 = l2;
  OL_TRY(status);
  double squares = 0;
  for (int64_t i = 0; i < problem->rows; i++, slopes += width)
    squares += ol_dot(width, slopes, slopes) * ol_design_squared_norm(&model->design, i);
  *variance = fmax(squares / (double)problem->rows - ol_dot(problem->size, mean, mean), 0);
  return OL_OK;
}

ol_status ol_gradient_variance(ol_problem *problem, const double *x, double *variance,
                               ol_error *err) {
  ol_linear_model *model = ol_as_linear_model(problem);
  bool sparse = model && model->design.a->sparse;
  ol_pool pool = {0};
  double *mean = ol_pool_doubles(&pool, problem->size);
  double *room =
      ol_pool_doubles(&pool, sparse ? problem->rows * model->design.width : problem->size);
  ol_status status = ol_pool_check(&pool, err);
  if (status == OL_OK)
    status = sparse ? variance_by_slopes(model, x, mean, room, variance, err)
                    : variance_by_rows(problem, x, mean, room, variance, err);
  ol_pool_free(&pool);
  return status;
}
