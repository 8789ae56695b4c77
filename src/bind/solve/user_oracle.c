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

/* The value on the batch at argument 3, and the gradient unless `g` is NULL. At the iterate itself
 * it is also the step's loss. */
static double ask_batch(lua_State *L, inquiry asked, double *g) {
  ol_run *run = asked.run;
  ol_problem *problem = run->problem;
  int64_t count;
  double f;
  ol_problem *loss = olb_select_sample(L, problem, 3, &count);
  ASK(L, asked,
      g ? loss->kind->gradient(loss, asked.x, &f, g, &err)
        : loss->kind->value(loss, asked.x, &f, &err));
  if (g) {
    ol_add_l2(problem, OL_FLOAT64, asked.x, g);
    ol_count_batch_gradient(problem, count);
  } else {
    problem->evals.value++;
  }
  ol_history *history = &ol_driver_of(run)->history;
  if (memcmp(asked.x, run->here.x, (size_t)run->n * sizeof f) == 0) {
    run->batch_value = f;
    if (ol_is_stream(problem) && history->rows && history->loss_count <= run->iteration)
      ASK(L, asked, ol_history_note_loss(history, run->iteration, f, &err));
  }
  return f + ol_l2_value(problem, asked.x);
}

static int l_value(lua_State *L) {
  inquiry asked = begin_inquiry(L);
  double f;
  if (lua_isnil(L, 3))
    ASK(L, asked, ol_value(asked.run->problem, asked.x, &f, &err));
  else
    f = ask_batch(L, asked, NULL);
  lua_pushnumber(L, f);
  return 1;
}

static int l_grad(lua_State *L) {
  inquiry asked = begin_inquiry(L);
  ol_run *run = asked.run;
  double *g = push_vector(L, run->n);
  int answer = lua_gettop(L);
  if (!lua_isnil(L, 3)) {
    ask_batch(L, asked, g);
  } else if (asked.user->fresh_gradient &&
             memcmp(asked.x, run->here.x, (size_t)run->n * sizeof *g) == 0) {
    asked.user->fresh_gradient = false;
    run->problem->evals.grad++;
    run->problem->evals.samples += ol_epoch_size(run->problem);
    ol_copy(run->n, run->here.g, g);
  } else {
    ASK(L, asked, ol_gradient(run->problem, asked.x, NULL, g, &err));
  }
  ol_copy(run->n, g, asked.user->estimate);
  lua_settop(L, answer);
  return 1;
}

static int l_hvp(lua_State *L) {
  inquiry asked = begin_inquiry(L);
  int64_t n = asked.run->n;
  olb_read_flat(L, 3, n, "v", asked.x + n);
  ol_problem *problem = asked.run->problem;
  int64_t count;
  ol_problem *loss = lua_isnil(L, 4) ? NULL : olb_select_sample(L, problem, 4, &count);
  double *product = push_vector(L, n);
  ASK(L, asked, ol_hvp(loss ? loss : problem, asked.x, asked.x + n, product, &err));
  if (loss) {
    ol_add_l2(problem, OL_FLOAT64, asked.x + n, product);
    problem->evals.hvp++;
  }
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
  ol_driver *driver = &check_oracle(L)->driver;
  int64_t size = lua_isnoneornil(L, 2) ? 0 : olb_check_integer(L, 2, "the size of a sample");
  if (size < 1 && !lua_isnoneornil(L, 2))
    olb_error(L, "the size of a sample must be at least 1, got %" PRId64, size);
  if (ol_has_batches(driver->run.problem))
    olb_push_sample(L, driver->self, size);
  else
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
