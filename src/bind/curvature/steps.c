/* ol.trust_region_step and ol.cubic_step. */
#include "bind/curvature/report.h"
#include "bind/module.h"
#include "bind/tensors/sparse.h"
#include "kernels/vector.h"
#include "linalg/dense.h"
#include "linalg/subproblem.h"

#include <float.h>
#include <inttypes.h>

/* Up to the first size, a function's whole matrix takes no more products than a Krylov solve. */
enum { ALWAYS_DENSE = 64, LARGEST_DENSE = 10000 };
enum { HESSIAN = 1, GRADIENT, BOUND, OPTIONS, LAYOUT };

typedef struct {
  double tol;
  int64_t max_products;
} step_options;

/* Its user value is the function, or sparse matrix, that gives products. */
typedef struct {
  olb_context *context;
  const olb_layout *layout;
  const double *v;
  double *product;
  ol_subproblem *subproblem;
  ol_pool memory;
} step_call;

static void release_call(void *self) {
  step_call *call = self;
  ol_subproblem_free(call->subproblem);
  call->subproblem = NULL;
  ol_pool_free(&call->memory);
}

static const olb_class call_class = {
    .name = "subproblem", .size = sizeof(step_call), .user_values = 1, .release = release_call};

static int call_product(lua_State *L) {
  const step_call *call = lua_touserdata(L, 1);
  olb_recall(L, call);
  lua_getiuservalue(L, -1, 1);
  bool sparse = olb_test_sparse(L, -1) != NULL;
  if (sparse) {
    lua_getfield(L, -1, "dot");
    lua_insert(L, -2);
  }
  olb_push_point(L, call->layout, OL_FLOAT64, call->v);
  lua_call(L, 1 + sparse, 1);
  olb_read_point(L, call->layout, -1, "the product H v", OL_FLOAT64, call->product);
  return 0;
}

static ol_status apply_function(void *context, const double *v, double *product, ol_error *err) {
  step_call *call = context;
  call->v = v;
  call->product = product;
  OL_TRY(olb_call(call->context, call_product, call, err));
  return ol_check_finite("the product H v", call->layout->size, 1, product, err);
}

static double *read_matrix(lua_State *L, step_call *call, int64_t n) {
  const ol_tensor *given = olb_check_dense(L, HESSIAN, OL_FLOAT64);
  const ol_shape *shape = ol_tensor_shape(given);
  if (!ol_shape_equal(shape, OL_MATRIX_SHAPE(n, n)) && !(shape->rank == 0 && n == 1))
    olb_error(L, "H must have the shape %s to match the %" PRId64 " entries of g, got %s",
              ol_shape_text(OL_MATRIX_SHAPE(n, n)).text, n, ol_shape_text(shape).text);
  double *matrix = olb_take_doubles(L, &call->memory, n * n);
  ol_copy(n * n, ol_tensor_data(given), matrix);
  return matrix;
}

static double *matrix_by_products(lua_State *L, step_call *call, int64_t n) {
  double *matrix = olb_take_doubles(L, &call->memory, n * n),
         *unit = olb_take_doubles(L, &call->memory, n);
  ol_error err;
  for (int64_t i = 0; i < n; i++) {
    unit[i] = 1;
    olb_check(L, apply_function(call, unit, matrix + i * n, &err), &err);
    unit[i] = 0;
  }
  return matrix;
}

static void set_operator(lua_State *L, step_call *call, const double *g, step_options options) {
  ol_operator hessian = {call->layout->size, apply_function, call,
                         call->layout->dtype == OL_FLOAT32 ? FLT_EPSILON : 0};
  ol_error err;
  olb_check(L, ol_check_operator("H", &hessian, &err), &err);
  ol_krylov_options krylov = {options.tol, options.max_products, .global = true};
  ol_subproblem_set_operator(call->subproblem, &hessian, g, &krylov);
}

static void set_matrix(lua_State *L, step_call *call, const double *g, double *matrix) {
  ol_error err;
  olb_check(L, ol_check_symmetric("H", call->layout->size, matrix, &err), &err);
  ol_symmetrize(call->layout->size, matrix);
  ol_subproblem_set_dense(call->subproblem, matrix, g);
}

static ol_step take_step(lua_State *L, const step_call *call, bool cubic, double *s) {
  ol_step step;
  ol_error err;
  ol_status status = (cubic ? ol_cubic_step : ol_trust_region_step)(
      call->subproblem, lua_tonumber(L, BOUND), s, &step, &err);
  olb_check(L, status, &err);
  return step;
}

/* Where the whole matrix is affordable, a Krylov solve gets about what that would cost. */
static ol_step find_step(lua_State *L, step_call *call, const double *g, step_options options,
                         bool cubic, double *s) {
  int64_t n = call->layout->size;
  bool by_products = lua_isfunction(L, HESSIAN) || olb_test_sparse(L, HESSIAN);
  if (by_products && n > ALWAYS_DENSE) {
    bool can_fall_back = options.max_products == 0 && n <= LARGEST_DENSE;
    if (can_fall_back)
      options.max_products = ol_max(2 * n, n * n / 400);
    set_operator(L, call, g, options);
    ol_step step = take_step(L, call, cubic, s);
    if (step.converged)
      return step;
    if (!can_fall_back)
      olb_error(L, "the Krylov solve did not converge: raise `tol` or `max_products`");
  }
  set_matrix(L, call, g, by_products ? matrix_by_products(L, call, n) : read_matrix(L, call, n));
  return take_step(L, call, cubic, s);
}

static void check_bound(lua_State *L, const char *name) {
  if (lua_type(L, BOUND) != LUA_TNUMBER)
    olb_type_error(L, BOUND, lua_pushfstring(L, "a number (the %s)", name));
  double bound = lua_tonumber(L, BOUND);
  const char *violation = ol_range_violation(OL_POSITIVE, bound);
  if (violation)
    olb_error(L, "the %s must be %s, got %g", name, violation, bound);
}

static int solve(lua_State *L, bool cubic) {
  static const ol_option rows[] = {OL_REAL(step_options, tol, 1e-12, OL_BELOW_ONE),
                                   OL_INTEGER(step_options, max_products, 0, OL_POSITIVE),
                                   {0}};
  lua_settop(L, OPTIONS);
  step_options options;
  check_bound(L, cubic ? "weight sigma" : "radius");
  olb_read_options(L, OPTIONS, rows, &options);
  const olb_layout *layout = olb_push_layout(L, GRADIENT);
  step_call *call = olb_push_object(L, &call_class);
  *call = (step_call){.context = olb_enter(L), .layout = layout};
  lua_pushvalue(L, HESSIAN);
  lua_setiuservalue(L, -2, 1);
  olb_remember(L, -1);

  ol_error err;
  double *g = olb_take_doubles(L, &call->memory, layout->size),
         *s = olb_take_doubles(L, &call->memory, layout->size);
  olb_read_point(L, layout, GRADIENT, "g", OL_FLOAT64, g);
  olb_check(L, ol_check_finite("g", layout->size, 1, g, &err), &err);
  call->subproblem = ol_subproblem_new(layout->size, &err);
  if (!call->subproblem)
    olb_raise(L, &err);
  ol_step step = find_step(L, call, g, options, cubic, s);

  lua_createtable(L, 0, 4);
  olb_push_point(L, layout, OL_FLOAT64, s);
  lua_setfield(L, -2, "step");
  olb_report_number(L, "lambda", step.lambda);
  olb_report_number(L, "value", step.value);
  olb_set_boolean(L, "hard_case", step.hard_case);
  olb_report_summary(L, "%s step%s: length %.6g, lambda %.6g, model value %.6g",
                     cubic ? "cubic" : "trust-region", step.hard_case ? " (hard case)" : "",
                     step.norm, step.lambda, step.value);
  release_call(call);
  return 1;
}

static int l_trust_region_step(lua_State *L) { return solve(L, false); }
static int l_cubic_step(lua_State *L) { return solve(L, true); }

void olb_open_steps(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"trust_region_step", l_trust_region_step}, {"cubic_step", l_cubic_step}, {0}};
  olb_add_functions(L, NULL, functions, OLB_HAS_EFFECTS);
}
