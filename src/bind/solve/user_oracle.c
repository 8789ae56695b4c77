/* The oracle that a method written in Lua asks. Its points are flat. */
#include "bind/options.h"
#include "bind/solve/user_method.h"
#include "kernels/vector.h"

#include <inttypes.h>

/* It holds a pointer to its solver, which its user value keeps alive. */
static const olb_class oracle_class;

void olb_read_flat(lua_State *L, int index, int64_t n, const char *what, double *to) {
  if (!olb_test_tensor(L, index) && !lua_istable(L, index) && lua_type(L, index) != LUA_TNUMBER)
    olb_error(L, "%s must be a vector of %" PRId64 " entries, got %s", what, n,
              luaL_typename(L, index));
  const ol_tensor *t = olb_check_tensor(L, index);
  if (ol_tensor_size(t) != n)
    olb_error(L, "%s must be a vector of %" PRId64 " entries, got shape %s", what, n,
              ol_shape_text(ol_tensor_shape(t)).text);
  ol_error err;
  olb_check(L, ol_tensor_read(t, OL_FLOAT64, to, &err), &err);
}

typedef struct {
  ol_run *run;
  olb_user_run *user;
  double *x; /* argument 2 */
} inquiry;

static olb_solver *check_oracle(lua_State *L) {
  olb_solver *solver = *(olb_solver **)olb_check_object(L, 1, &oracle_class);
  if (!((const olb_user_run *)solver->driver.self)->in_call)
    olb_error(L, "an oracle answers only its own method, while `init` or `step` is running");
  olb_enter(L);
  return solver;
}

static inquiry begin_inquiry(lua_State *L) {
  ol_driver *driver = &check_oracle(L)->driver;
  lua_settop(L, 4);
  olb_read_flat(L, 2, driver->run.n, "x", driver->scratch);
  return (inquiry){&driver->run, driver->self, driver->scratch};
}

static void refuse_rows(lua_State *L, int index) {
  if (!lua_isnil(L, index))
    olb_error(L, "this problem has no rows to choose from");
}

static double *push_vector(lua_State *L, int64_t n) {
  return ol_tensor_data(olb_new_tensor(L, OL_FLOAT64, OL_VECTOR_SHAPE(n)));
}

/* The objective cannot use the oracle while it is being asked. */
#define ASK(L, asked, call)                                                                        \
  do {                                                                                             \
    ol_error err;                                                                                  \
    (asked).user->in_call = false;                                                                 \
    ol_status status = (call);                                                                     \
    (asked).user->in_call = true;                                                                  \
    olb_check(L, status, &err);                                                                    \
  } while (0)

static int l_value(lua_State *L) {
  inquiry asked = begin_inquiry(L);
  refuse_rows(L, 3);
  double f;
  ASK(L, asked, ol_value(asked.run->problem, asked.x, &f, &err));
  lua_pushnumber(L, f);
  return 1;
}

static int l_grad(lua_State *L) {
  inquiry asked = begin_inquiry(L);
  ol_run *run = asked.run;
  refuse_rows(L, 3);
  double *g = push_vector(L, run->n);
  if (asked.user->fresh_gradient && memcmp(asked.x, run->here.x, (size_t)run->n * sizeof *g) == 0) {
    asked.user->fresh_gradient = false;
    run->problem->evals.grad++;
    run->problem->evals.samples += ol_epoch_size(run->problem);
    ol_copy(run->n, run->here.g, g);
  } else {
    ASK(L, asked, ol_gradient(run->problem, asked.x, NULL, g, &err));
  }
  ol_copy(run->n, g, asked.user->estimate);
  return 1;
}

static int l_hvp(lua_State *L) {
  inquiry asked = begin_inquiry(L);
  int64_t n = asked.run->n;
  refuse_rows(L, 4);
  olb_read_flat(L, 3, n, "v", asked.x + n);
  double *product = push_vector(L, n);
  ASK(L, asked, ol_hvp(asked.run->problem, asked.x, asked.x + n, product, &err));
  return 1;
}

static int l_hessian(lua_State *L) {
  inquiry asked = begin_inquiry(L);
  int64_t n = asked.run->n;
  double *hessian = ol_tensor_data(olb_new_tensor(L, OL_FLOAT64, OL_MATRIX_SHAPE(n, n)));
  ASK(L, asked, ol_hessian(asked.run->problem, asked.x, hessian, &err));
  return 1;
}

static int l_prox(lua_State *L) {
  inquiry asked = begin_inquiry(L);
  if (!(asked.run->flags & OL_TAKES_PROX))
    olb_error(L, "oracle:prox is for a method that is defined with proximal = true");
  double step = olb_check_in_range(L, 3, "the step", OL_NON_NEGATIVE);
  if (asked.run->prox)
    ASK(L, asked, ol_prox_apply(asked.run->prox, asked.x, step, &err));
  olb_push_doubles(L, OL_VECTOR_SHAPE(asked.run->n), asked.x);
  return 1;
}

/* A problem without rows has one batch, the whole of it, which nil stands for. */
static int l_sample(lua_State *L) {
  check_oracle(L);
  lua_pushnil(L);
  return 1;
}

static int l_index(lua_State *L) {
  const olb_solver *solver = *(olb_solver **)olb_check_object(L, 1, &oracle_class);
  const char *key = lua_type(L, 2) == LUA_TSTRING ? lua_tostring(L, 2) : "";
  if (lua_getfield(L, lua_upvalueindex(1), key) != LUA_TNIL)
    return 1;
  if (strcmp(key, "iteration") == 0)
    lua_pushinteger(L, solver->driver.run.iteration + 1);
  else if (strcmp(key, "n") == 0)
    lua_pushinteger(L, ol_epoch_size(solver->driver.run.problem));
  else if (strcmp(key, "rng") == 0)
    olb_push_kept(L, solver, "user_rng");
  return 1;
}

static int l_tostring(lua_State *L) {
  const olb_solver *solver = *(olb_solver **)olb_check_object(L, 1, &oracle_class);
  lua_pushfstring(L, "oracle of method '%s'", solver->driver.method->name);
  return 1;
}

static const luaL_Reg metamethods[] = {{"__index", l_index}, {"__tostring", l_tostring}, {0}};
static const luaL_Reg methods[] = {{"value", l_value},
                                   {"grad", l_grad},
                                   {"hvp", l_hvp},
                                   {"hessian", l_hessian},
                                   {"prox", l_prox},
                                   {"sample", l_sample},
                                   {0}};

static const olb_class oracle_class = {.name = "oracle",
                                       .size = sizeof(olb_solver *),
                                       .user_values = 1,
                                       .metamethods = metamethods,
                                       .methods = methods};

void olb_push_user_oracle(lua_State *L, olb_solver *solver) {
  *(olb_solver **)olb_push_object(L, &oracle_class) = solver;
  olb_recall(L, solver);
  lua_setiuservalue(L, -2, 1);
}
