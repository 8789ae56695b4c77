/* Matrix products, and the part of ol.linalg that has derivatives. */
#include "bind/tensors/methods.h"
#include "bind/tensors/sparse.h"

static int of_two(lua_State *L, ol_id (*build)(ol_graph *g, ol_id a, ol_id b)) {
  olb_expression e = olb_begin(L, 1, 2);
  ol_id a = olb_operand(&e, 1);
  return olb_finish(&e, build(e.g, a, olb_operand(&e, 2)));
}

static ol_id outer(ol_graph *g, ol_id a, ol_id b) {
  return ol_times(g, ol_insert_dim(g, ol_flat(g, a), 1), ol_flat(g, b));
}

static int l_dot(lua_State *L) {
  return olb_test_sparse(L, 1) || olb_test_sparse(L, 2) ? olb_sparse_dot(L) : of_two(L, ol_matmul);
}

static int l_outer(lua_State *L) { return of_two(L, outer); }

static int l_trace(lua_State *L) {
  const ol_shape *shape = ol_tensor_shape(olb_check_array(L, 1));
  if (shape->rank != 2)
    olb_error(L, "trace: expected a matrix, got shape %s", ol_shape_text(shape).text);
  olb_expression e = olb_begin(L, 1, 1);
  return olb_finish(&e, ol_total(e.g, ol_diagonal(e.g, olb_operand(&e, 1))));
}

static int l_inv(lua_State *L) {
  olb_expression e = olb_begin(L, 1, 1);
  return olb_finish(&e, ol_inverse(e.g, olb_operand(&e, 1)));
}

static int l_eigh(lua_State *L) {
  olb_expression e = olb_begin(L, 1, 1);
  olb_finish(&e, ol_factorize(e.g, OL_EIGH, olb_operand(&e, 1)));
  const ol_tensor *both = olb_test_tensor(L, -1);
  ol_window values = both->window, vectors = both->window;
  ol_window_select(&values, 0, 0);
  ol_window_narrow(&vectors, 0, 1, values.shape.dim[0]);
  olb_push_part(L, both, &values);
  olb_push_part(L, both, &vectors);
  return 2;
}

void olb_open_products(lua_State *L) {
  static const luaL_Reg methods[] = {{"dot", l_dot}, {"outer", l_outer}, {"trace", l_trace}, {0}};
  static const luaL_Reg linalg[] = {{"inv", l_inv}, {"eigh", l_eigh}, {0}};
  olb_add_methods(L, methods);
  olb_add_functions(L, "linalg", linalg, OLB_PURE);
}
