/* ol.problem: an objective whose functions are called on plain tensors. And ol.check_grad. */
#include "bind/module.h"
#include "bind/options.h"
#include "bind/problem.h"
#include "kernels/vector.h"
#include "linalg/dense.h"

#include <inttypes.h>

typedef struct {
  ol_problem problem;
  ol_problem_kind kind; /* without the derivatives that the user left out */
  olb_context *context;
  const olb_layout *layout;
} black_box;

typedef struct {
  black_box *box;
  const double *x, *v;
  double *answer;
} request;

/* Leaves what the problem's function `name` returns on top of the stack. */
static const request *call_field(lua_State *L, const char *name) {
  const request *asked = lua_touserdata(L, 1);
  olb_recall(L, asked->box);
  lua_getiuservalue(L, -1, OLB_ORACLE_PROBLEM);
  lua_getfield(L, -1, name);
  olb_push_point(L, asked->box->layout, OL_FLOAT64, asked->x);
  if (asked->v)
    olb_push_point(L, asked->box->layout, OL_FLOAT64, asked->v);
  lua_call(L, asked->v ? 2 : 1, 1);
  return asked;
}

static int ask_value(lua_State *L) {
  const request *asked = call_field(L, "value");
  const ol_tensor *t = olb_test_tensor(L, -1);
  if (t ? ol_tensor_size(t) != 1 : lua_type(L, -1) != LUA_TNUMBER)
    olb_error(L, "the problem's `value` must return one number, got %s%s",
              t ? "a tensor of shape " : "",
              t ? ol_shape_text(ol_tensor_shape(t)).text : luaL_typename(L, -1));
  *asked->answer = t ? ol_tensor_get(olb_check_tensor(L, -1), 0) : lua_tonumber(L, -1);
  return 0;
}

static int ask_gradient(lua_State *L) {
  const request *asked = call_field(L, "grad");
  olb_read_point(L, asked->box->layout, -1, "what `grad` returns", OL_FLOAT64, asked->answer);
  return 0;
}

static int ask_hvp(lua_State *L) {
  const request *asked = call_field(L, "hvp");
  olb_read_point(L, asked->box->layout, -1, "what `hvp` returns", OL_FLOAT64, asked->answer);
  return 0;
}

static int ask_hessian(lua_State *L) {
  const request *asked = call_field(L, "hessian");
  int64_t n = asked->box->problem.size;
  if (!olb_test_tensor(L, -1) && !lua_istable(L, -1) && lua_type(L, -1) != LUA_TNUMBER)
    olb_error(L, "the problem's `hessian` must return a matrix, got %s", luaL_typename(L, -1));
  const ol_tensor *t = olb_check_tensor(L, -1);
  if (n == 1 ? ol_tensor_size(t) != 1 : !ol_shape_equal(ol_tensor_shape(t), OL_MATRIX_SHAPE(n, n)))
    olb_error(L, "the problem's `hessian` must return a matrix of shape %s, got %s",
              ol_shape_text(OL_MATRIX_SHAPE(n, n)).text, ol_shape_text(ol_tensor_shape(t)).text);
  ol_error err;
  olb_check(L, ol_tensor_read(t, OL_FLOAT64, asked->answer, &err), &err);
  if (ol_all_finite(n * n, asked->answer))
    olb_check(L, ol_check_symmetric("the problem's `hessian`", n, asked->answer, &err), &err);
  return 0;
}

static ol_status ask(ol_problem *self, lua_CFunction body, const double *x, const double *v,
                     double *answer, ol_error *err) {
  black_box *box = (black_box *)self;
  return olb_call(box->context, body, &(request){box, x, v, answer}, err);
}

static ol_status box_value(ol_problem *self, const double *x, double *f, ol_error *err) {
  return ask(self, ask_value, x, NULL, f, err);
}

static ol_status box_gradient(ol_problem *self, const double *x, double *f, double *g,
                              ol_error *err) {
  if (f)
    OL_TRY(box_value(self, x, f, err));
  return ask(self, ask_gradient, x, NULL, g, err);
}

static ol_status box_hvp(ol_problem *self, const double *x, const double *v, double *product,
                         ol_error *err) {
  return ask(self, ask_hvp, x, v, product, err);
}

static ol_status box_hessian(ol_problem *self, const double *x, double *hessian, ol_error *err) {
  return ask(self, ask_hessian, x, NULL, hessian, err);
}

static const char *box_why_not_replayed(const ol_problem *self) {
  (void)self;
  return "it is a black box";
}

static void box_release(ol_problem *self) { (void)self; }

static bool has_function(lua_State *L, const char *name) {
  bool found = olb_push_option(L, 1, name) == LUA_TFUNCTION;
  lua_pop(L, 1);
  return found;
}

static int l_oracle(lua_State *L) {
  static const ol_problem_kind values_only = {
      .value = box_value, .why_not_replayed = box_why_not_replayed, .release = box_release};
  black_box *box = olb_new_oracle(L, &values_only, sizeof *box, 1, 3);
  box->context = olb_context_of(L);
  box->layout = lua_touserdata(L, 3);
  box->kind = values_only;
  box->kind.gradient = has_function(L, "grad") ? box_gradient : NULL;
  box->kind.hvp = has_function(L, "hvp") ? box_hvp : NULL;
  box->kind.hessian = has_function(L, "hessian") ? box_hessian : NULL;
  box->problem.kind = &box->kind;
  return 1;
}

typedef struct {
  ol_problem *problem;
  double *x; /* followed by `spare` more vectors */
} placed;

/* For the problem at 1 and the point at 2. */
static placed place(lua_State *L, int spare) {
  const olb_layout *layout = olb_push_layout(L, 2);
  placed at = {.problem = olb_push_oracle(L, 1, 2, -1)};
  ol_pool *pool = olb_push_pool(L);
  ol_error err;
  at.x = ol_pool_doubles(pool, (1 + spare) * layout->size);
  olb_check(L, ol_pool_check(pool, &err), &err);
  olb_read_point(L, layout, 2, "x", OL_FLOAT64, at.x);
  olb_enter(L);
  return at;
}

static int l_call(lua_State *L) {
  placed at = place(L, 0);
  double f;
  ol_error err;
  olb_check(L, ol_value(at.problem, at.x, &f, &err), &err);
  lua_pushnumber(L, f);
  return 1;
}

static int l_problem(lua_State *L) {
  static const char *const differences[] = {"finite", NULL};
  enum { FUNCTIONS = 4 };
  static const ol_option fields[] = {
      OL_OTHER("value"), OL_OTHER("grad"),    OL_OTHER("hvp"), OL_OTHER("hessian"),
      OL_OTHER("x0"),    OL_OTHER("optimum"), OL_OTHER("set"), {0}};
  if (!lua_istable(L, 1))
    olb_type_error(L, 1, "a table {value = f, grad = g}");
  olb_read_options(L, 1, fields, NULL);
  lua_newtable(L);
  for (int i = 0; fields[i].name; i++) {
    int type = olb_push_option(L, 1, fields[i].name);
    if (type == LUA_TSTRING && strcmp(fields[i].name, "grad") == 0)
      olb_check_choice(L, -1, "grad", differences);
    else if (i < FUNCTIONS && type != LUA_TFUNCTION && (type != LUA_TNIL || i == 0))
      olb_error(L, "a problem's `%s` must be a function, got %s", fields[i].name,
                luaL_typename(L, -1));
    lua_setfield(L, -2, fields[i].name);
  }
  olb_make_problem(L, "black-box problem", l_call, l_oracle);
  return 1;
}

static int l_check_grad(lua_State *L) {
  placed at = place(L, 2);
  int64_t n = at.problem->size;
  double *given = at.x + n, *differenced = given + n, f;
  ol_error err;
  olb_check(L, ol_gradient(at.problem, at.x, &f, given, &err), &err);
  olb_check(L, ol_gradient_by_differences(at.problem, at.x, NULL, differenced, &err), &err);
  /* At a stationary point both are rounding, which the size of the value sets a floor for. */
  double floor = cbrt(at.problem->epsilon) * fabs(f) / fmax(ol_norm(n, at.x), 1);
  double scale = fmax(fmax(ol_norm(n, given), ol_norm(n, differenced)), floor);
  ol_subtract(n, given, differenced, given);
  double gap = ol_norm(n, given);
  lua_pushnumber(L, gap == 0 ? 0 : gap / scale);
  return 1;
}

void olb_open_black_box(lua_State *L) {
  static const luaL_Reg functions[] = {{"problem", l_problem}, {"check_grad", l_check_grad}, {0}};
  olb_add_functions(L, NULL, functions, OLB_HAS_EFFECTS);
}
