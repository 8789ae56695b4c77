/* The functions of ol.linalg that have no derivative. They compute in float64. */
#include "bind/module.h"
#include "bind/tensor.h"
#include "linalg/dense.h"

#include <float.h>
#include <inttypes.h>

typedef struct {
  int64_t rows, columns, rank;
  const double *data;
  bool single; /* it was given in float32 */
} matrix;

static matrix check_matrix(lua_State *L, int index, bool may_be_vector) {
  bool single = ol_tensor_dtype(olb_check_tensor(L, index)) == OL_FLOAT32;
  const ol_tensor *t = olb_check_dense(L, index, OL_FLOAT64);
  const ol_shape *shape = ol_tensor_shape(t);
  if (shape->rank != 2 && !(may_be_vector && shape->rank == 1))
    olb_error(L, "argument %d must be a matrix%s, got the shape %s", index,
              may_be_vector ? " or a vector" : "", ol_shape_text(shape).text);
  return (matrix){shape->dim[0], shape->rank == 2 ? shape->dim[1] : 1, shape->rank,
                  ol_tensor_data(t), single};
}

static double *push_result(lua_State *L, const ol_shape *shape) {
  return ol_tensor_data(olb_new_tensor(L, OL_FLOAT64, shape));
}

/* Hands out the `count` tensors on top of the stack, in the type of the input. */
static int finish(lua_State *L, ol_status status, ol_scratch *scratch, const ol_error *err,
                  bool single, int count) {
  ol_scratch_free(scratch);
  olb_check(L, status, err);
  for (int i = 0; single && i < count; i++)
    olb_check_dense(L, lua_gettop(L) - i, OL_FLOAT32);
  return count;
}

static int l_qr(lua_State *L) {
  matrix a = check_matrix(L, 1, false);
  int64_t k = ol_min(a.rows, a.columns);
  double *q = push_result(L, OL_MATRIX_SHAPE(a.rows, k));
  double *r = push_result(L, OL_MATRIX_SHAPE(k, a.columns));
  ol_scratch scratch = {0};
  ol_error err;
  ol_status status = ol_qr(a.rows, a.columns, a.data, q, r, &scratch, &err);
  return finish(L, status, &scratch, &err, a.single, 2);
}

static int l_svd(lua_State *L) {
  matrix a = check_matrix(L, 1, false);
  int64_t k = ol_min(a.rows, a.columns);
  double *u = push_result(L, OL_MATRIX_SHAPE(a.rows, k));
  double *s = push_result(L, OL_VECTOR_SHAPE(k));
  double *vt = push_result(L, OL_MATRIX_SHAPE(k, a.columns));
  ol_scratch scratch = {0};
  ol_error err;
  ol_status status = ol_svd(a.rows, a.columns, a.data, u, s, vt, &scratch, &err);
  return finish(L, status, &scratch, &err, a.single, 3);
}

static int l_lstsq(lua_State *L) {
  matrix a = check_matrix(L, 1, false), b = check_matrix(L, 2, true);
  if (a.rows != b.rows)
    olb_error(L, "lstsq: the matrix has %" PRId64 " rows, but the right-hand side has %" PRId64,
              a.rows, b.rows);
  double *x = push_result(L, b.rank == 1 ? OL_VECTOR_SHAPE(a.columns)
                                         : OL_MATRIX_SHAPE(a.columns, b.columns));
  ol_scratch scratch = {0};
  ol_error err;
  int64_t rank = 0;
  ol_status status = ol_lstsq(a.rows, a.columns, b.columns, a.data, b.data,
                              a.single ? FLT_EPSILON : DBL_EPSILON, x, &rank, &scratch, &err);
  finish(L, status, &scratch, &err, a.single && b.single, 1);
  lua_pushinteger(L, rank);
  return 2;
}

void olb_open_factorizations(lua_State *L) {
  static const luaL_Reg functions[] = {{"qr", l_qr}, {"svd", l_svd}, {"lstsq", l_lstsq}, {0}};
  olb_add_functions(L, "linalg", functions, OLB_PURE);
}
