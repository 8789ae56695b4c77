/* ol.grad and its kin. Inside a recording a derivative becomes part of the graph, so they nest to
 * any order; outside, a function is replayed, and a problem is asked through its oracle. */
#include "bind/module.h"
#include "bind/problem.h"
#include "bind/trace/function.h"
#include "kernels/vector.h"
#include "linalg/dense.h"

typedef enum { GRAD, VALUE_AND_GRAD, HESSIAN, JACOBIAN, HVP, JVP } derivative;

/* Stack slots. V is the direction of HVP and JVP; extra arguments come after it, or after X. */
enum { F = 1, X, V };

static int first_extra(derivative kind) { return kind >= HVP ? V + 1 : V; }
static bool of_vector(derivative kind) { return kind == JACOBIAN || kind == JVP; }

/* A matrix has a row for each output and a column for each unknown. A side that is one number has
 * no dimension, and an output tensor keeps its own. */
static ol_shape matrix_shape(const olb_layout *output, const olb_layout *x, derivative kind) {
  ol_shape shape = output->entries[0].window.shape;
  if (output->entries[0].kind == OLB_TABLE || shape.rank == OL_MAX_RANK ||
      (kind == HESSIAN && shape.rank > 1))
    shape = *OL_VECTOR_SHAPE(output->size);
  if (x->entries[0].kind != OLB_NUMBER)
    shape.dim[shape.rank++] = x->size;
  return shape;
}

/* Row i is the answer for the ith unit vector like `like`. */
static ol_id traced_matrix(olb_expression *e, const ol_ports *ports, ol_request request,
                           ol_id like) {
  ol_graph *g = e->g;
  int64_t count = ol_size_of(g, like);
  ol_piece *rows = lua_newuserdatauv(e->L, (size_t)count * sizeof *rows, 0);
  ol_id one = ol_filled(g, ol_dtype_of(g, like), OL_SCALAR_SHAPE, 1);
  for (int64_t i = 0; i < count; i++) {
    ol_id unit = ol_embed(g, ol_dtype_of(g, like), OL_VECTOR_SHAPE(count),
                          &(ol_piece){.node = one, .offset = i}, 1, true);
    rows[i].node = ol_insert_dim(g, ol_answer(g, ports, request, unit, OL_NONE), 0);
  }
  return ol_concat(g, rows, count, 0);
}

static int derive_traced(lua_State *L, derivative kind) {
  int last = lua_gettop(L);
  luaL_checkstack(L, last + LUA_MINSTACK, NULL);
  const olb_layout *layout = olb_push_layout(L, X), *output;
  olb_expression e = olb_begin_traced(L);
  ol_id x = ol_mark(e.g, olb_flatten_node(&e, layout, X, "x", layout->dtype));
  ol_id v = kind >= HVP ? olb_flatten_node(&e, layout, V, "v", layout->dtype) : OL_NONE;
  lua_pushvalue(L, F);
  olb_push_traced_point(&e, layout, x);
  for (int index = first_extra(kind); index <= last; index++)
    lua_pushvalue(L, index);
  lua_call(L, 2 + last - first_extra(kind), 1);
  ol_ports ports;
  output = olb_take_result(&e, of_vector(kind), x, &ports);
  if (kind == HESSIAN || kind == JACOBIAN) {
    ol_shape shape = matrix_shape(output ? output : layout, layout, kind);
    ol_id matrix = output ? traced_matrix(&e, &ports, OL_ASK_VJP, ports.output)
                          : traced_matrix(&e, &ports, OL_ASK_HVP, x);
    olb_push_traced(L, e.recording, ol_reshape(e.g, matrix, &shape));
    return 1;
  }
  if (kind == VALUE_AND_GRAD)
    olb_push_traced(L, e.recording, ports.value);
  ol_request request = kind == HVP ? OL_ASK_HVP : kind == JVP ? OL_ASK_JVP : OL_ASK_GRADIENT;
  olb_push_traced_point(&e, output ? output : layout, ol_answer(e.g, &ports, request, v, OL_NONE));
  return 1 + (kind == VALUE_AND_GRAD);
}

/* Pushes the point at `index` as one dense tensor, which shares its memory if that will do. Release
 * it after use, or the caller's next write to the point has to copy it. */
static ol_tensor *push_flat_or_frozen(lua_State *L, const olb_layout *layout, int index,
                                      const char *what, ol_dtype dtype) {
  const ol_tensor *t = olb_test_tensor(L, index);
  if (t && !t->storage->traced && ol_tensor_dtype(t) == dtype && ol_window_is_dense(&t->window) &&
      layout->entry_count == 1 &&
      ol_shape_equal(ol_tensor_shape(t), &layout->entries->window.shape)) {
    /* Frozen, since the function may write to the tensor that it is differentiated at. */
    ol_tensor *frozen = olb_push_tensor(L);
    ol_error err;
    olb_check(L, ol_tensor_freeze(t, frozen, &err), &err);
    return frozen;
  }
  return olb_push_flat(L, layout, index, what, dtype);
}

static const void *push_direction(lua_State *L, const olb_layout *layout, derivative kind,
                                  ol_dtype dtype) {
  return kind >= HVP ? ol_tensor_data(push_flat_or_frozen(L, layout, V, "v", dtype)) : NULL;
}

/* Pushes room for a flat result, which finish_point then turns into a point. */
static void *start_point(lua_State *L, const olb_layout *layout, ol_dtype dtype) {
  bool whole = layout->entries[0].kind == OLB_TENSOR;
  return ol_tensor_data(olb_new_tensor(
      L, dtype, whole ? &layout->entries[0].window.shape : OL_VECTOR_SHAPE(layout->size)));
}

static void finish_point(lua_State *L, const olb_layout *layout, ol_dtype dtype, const void *flat) {
  if (layout->entries[0].kind != OLB_TENSOR || layout->dtype != dtype)
    olb_push_point(L, layout, dtype, flat);
}

/* Gives the matrix on top of the stack its final shape and type. */
static void finish_matrix(lua_State *L, const olb_layout *output, const olb_layout *x,
                          derivative kind) {
  ol_shape shape = matrix_shape(output, x, kind);
  olb_test_tensor(L, -1)->window = ol_window_dense(&shape, 0);
  olb_check_dense(L, -1, x->dtype);
  olb_unwrap_scalar(L);
}

static int finish_gradient(lua_State *L, derivative kind, double value) {
  if (kind != VALUE_AND_GRAD)
    return 1;
  lua_pushnumber(L, value);
  lua_insert(L, -2);
  return 2;
}

static double *push_matrix(lua_State *L, int64_t rows, int64_t columns) {
  return ol_tensor_data(olb_new_tensor(L, OL_FLOAT64, OL_MATRIX_SHAPE(rows, columns)));
}

/* The function's latest recording is that of the question's point. */
static void push_replayed_matrix(lua_State *L, olb_function *function, const ol_question *at,
                                 derivative kind) {
  const olb_layout *x = function->layout, *output = kind == HESSIAN ? x : function->output;
  bool forward = kind == JACOBIAN && x->size < output->size;
  ol_question question = {kind == HESSIAN ? OL_ASK_HVP : forward ? OL_ASK_JVP : OL_ASK_VJP, at->x};
  double *rows = push_matrix(L, output->size, x->size);
  ol_error err;
  olb_check(L, ol_replay_basis(&function->base, &question, rows, &err), &err);
  if (forward)
    ol_transpose(x->size, output->size, rows, push_matrix(L, output->size, x->size));
  if (kind == HESSIAN)
    ol_symmetrize(x->size, rows);
  finish_matrix(L, output, x, kind);
}

/* Pushes the replayer. A derivative function, as upvalue 3, remembers its last one. */
static olb_function *push_replayer(lua_State *L, derivative kind, int extras) {
  olb_function *last = kind < HVP ? olb_test_function(L, lua_upvalueindex(3)) : NULL;
  if (last) {
    const olb_entry *leaf = last->layout->entries;
    const ol_tensor *t = olb_test_tensor(L, X);
    if (t && !last->being_checked && leaf->kind == OLB_TENSOR &&
        leaf->dtype == ol_tensor_dtype(t) &&
        ol_shape_equal(&leaf->window.shape, ol_tensor_shape(t)) &&
        last->signature.has_extras == (extras > 0)) {
      lua_pushvalue(L, lua_upvalueindex(3));
      return last;
    }
  }
  olb_push_layout(L, X);
  olb_function *function = olb_push_function(
      L, F, -1, &(olb_signature){.is_vector = of_vector(kind), .has_extras = extras > 0});
  if (kind < HVP)
    lua_copy(L, -1, lua_upvalueindex(3));
  return function;
}

static int derive_function(lua_State *L, derivative kind) {
  int extras = lua_gettop(L) + 1 - first_extra(kind);
  olb_function *function = push_replayer(L, kind, extras);
  int self = lua_gettop(L);
  if (extras > 0)
    olb_set_extras(L, self, first_extra(kind), extras);
  const olb_layout *layout = function->layout;
  double value = 0;
  static const ol_request first_requests[] = {OL_ASK_GRADIENT, OL_ASK_GRADIENT, OL_ASK_HVP,
                                              OL_ASK_VALUE,    OL_ASK_HVP,      OL_ASK_JVP};
  ol_tensor *x = push_flat_or_frozen(L, layout, X, "x", layout->dtype);
  ol_question question = {first_requests[kind], ol_tensor_data(x), .value = &value};
  const void *v = push_direction(L, layout, kind, layout->dtype);
  if (kind <= VALUE_AND_GRAD || kind == HVP) {
    question.u = v;
    question.result = start_point(L, layout, layout->dtype);
  }
  ol_error err;
  function->base.unspent = false;
  olb_check(L, ol_replay(&function->base, &question, &err), &err);
  if (kind == HESSIAN || kind == JACOBIAN) {
    push_replayed_matrix(L, function, &question, kind);
  } else if (kind == JVP) { /* only now is the size of its result known */
    question.u = v;
    question.result = start_point(L, function->output, OL_FLOAT64);
    olb_check(L, ol_replay_latest(&function->base, &question, &err), &err);
    finish_point(L, function->output, OL_FLOAT64, question.result);
  } else {
    finish_point(L, layout, layout->dtype, question.result);
  }
  ol_tensor_release(x);
  return finish_gradient(L, kind, value);
}

static int derive_problem(lua_State *L, derivative kind) {
  if (lua_gettop(L) >= first_extra(kind))
    olb_error(L, "a problem takes only x; to pass more, differentiate a plain function");
  const olb_layout *layout = olb_push_layout(L, X);
  ol_problem *problem = olb_push_oracle(L, F, X, -1);
  ol_tensor *point = push_flat_or_frozen(L, layout, X, "x", OL_FLOAT64);
  const double *x = ol_tensor_data(point), *v = push_direction(L, layout, kind, OL_FLOAT64);
  double value = 0;
  double *result = kind == HESSIAN ? push_matrix(L, layout->size, layout->size)
                                   : start_point(L, layout, OL_FLOAT64);
  ol_error err;
  ol_status status =
      kind == HESSIAN ? ol_hessian(problem, x, result, &err)
      : kind == HVP   ? ol_hvp(problem, x, v, result, &err)
                    : ol_gradient(problem, x, kind == VALUE_AND_GRAD ? &value : NULL, result, &err);
  ol_tensor_release(point);
  olb_check(L, status, &err);
  olb_entry number = {.kind = OLB_NUMBER};
  if (kind == HESSIAN || kind == JACOBIAN)
    finish_matrix(L, kind == HESSIAN ? layout : &(olb_layout){.entries = &number}, layout, kind);
  else if (kind == JVP)
    lua_pushnumber(L, ol_dot(layout->size, result, v));
  else
    finish_point(L, layout, OL_FLOAT64, result);
  return finish_gradient(L, kind, value);
}

static int derive(lua_State *L, derivative kind) {
  olb_check_problem(L, F);
  if (lua_gettop(L) < first_extra(kind) - 1)
    olb_error(L, lua_gettop(L) < X ? "the point x is missing" : "the direction v is missing");
  if (olb_enter(L)->tracer)
    return derive_traced(L, kind);
  if (lua_isfunction(L, F) || luaL_getmetafield(L, F, "__oracle") == LUA_TNIL)
    return derive_function(L, kind);
  lua_pop(L, 1);
  return derive_problem(L, kind);
}

static int l_derivative(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, F);
  return derive(L, (derivative)lua_tointeger(L, lua_upvalueindex(2)));
}

static int push_derivative(lua_State *L, derivative kind) {
  olb_check_problem(L, F);
  if (lua_gettop(L) > F)
    olb_error(L, "this takes only the function, and returns one: write ol.grad(f)(x)");
  lua_pushinteger(L, kind);
  lua_pushnil(L);
  lua_pushcclosure(L, l_derivative, 3);
  return 1;
}

static int l_grad(lua_State *L) { return push_derivative(L, GRAD); }
static int l_value_and_grad(lua_State *L) { return push_derivative(L, VALUE_AND_GRAD); }
static int l_hessian(lua_State *L) { return push_derivative(L, HESSIAN); }
static int l_jacobian(lua_State *L) { return push_derivative(L, JACOBIAN); }
static int l_hvp(lua_State *L) { return derive(L, HVP); }
static int l_jvp(lua_State *L) { return derive(L, JVP); }

static int l_stop_gradient(lua_State *L) {
  if (lua_istable(L, 1)) {
    olb_push_point_again(L, 1, true);
    return 1;
  }
  olb_expression e = olb_begin(L, 1, 1);
  return olb_finish(&e, ol_stop(e.g, olb_operand(&e, 1)));
}

void olb_open_derivatives(lua_State *L) {
  static const luaL_Reg functions[] = {{"grad", l_grad},
                                       {"value_and_grad", l_value_and_grad},
                                       {"hessian", l_hessian},
                                       {"jacobian", l_jacobian},
                                       {"hvp", l_hvp},
                                       {"jvp", l_jvp},
                                       {"stop_gradient", l_stop_gradient},
                                       {0}};
  olb_add_functions(L, NULL, functions, OLB_PURE);
  olb_mark_pure(L, l_derivative);
}
