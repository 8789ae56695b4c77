/* ol.gradient_variance. */
#include "bind/interrupt.h"
#include "bind/module.h"
#include "bind/sums/stream.h"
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
  problem->l2 = 0;
  model->kept_slopes = slopes;
  OL_TRY(ol_gradient(problem, x, NULL, mean, err));
  double squares = 0;
  for (int64_t i = 0; i < problem->rows; i++, slopes += width)
    squares += ol_dot(width, slopes, slopes) * ol_design_squared_norm(&model->design, i);
  *variance = fmax(squares / (double)problem->rows - ol_dot(problem->size, mean, mean), 0);
  return OL_OK;
}

static int l_gradient_variance(lua_State *L) {
  enum { PROBLEM = 1, X, LAYOUT };
  lua_settop(L, X);
  const olb_layout *layout = olb_push_layout(L, X);
  ol_problem *problem = olb_push_oracle(L, PROBLEM, X, LAYOUT);
  if (!ol_has_batches(problem))
    olb_type_error(L, PROBLEM, "a finite sum or a stream");
  ol_linear_model *model = ol_as_linear_model(problem);
  bool sparse = model && model->design.a->sparse;
  ol_pool *pool = olb_push_pool(L);
  double *x = ol_pool_doubles(pool, layout->size), *mean = ol_pool_doubles(pool, layout->size);
  double *room = ol_pool_doubles(pool, sparse ? problem->rows * model->design.width : layout->size);
  double variance = NAN;
  ol_error err;
  olb_check(L, ol_pool_check(pool, &err), &err);
  olb_read_point(L, layout, X, "x", OL_FLOAT64, x);
  OLB_CHECK_LONG(L,
                 sparse ? variance_by_slopes(model, x, mean, room, &variance, &err)
                        : variance_by_rows(problem, x, mean, room, &variance, &err),
                 &err);
  lua_pushnumber(L, variance);
  return 1;
}

void olb_open_gradient_variance(lua_State *L) {
  static const luaL_Reg functions[] = {{"gradient_variance", l_gradient_variance}, {0}};
  olb_add_functions(L, NULL, functions, OLB_HAS_EFFECTS);
}
