#include "bind/data/sparse.h"

#include "bind/module.h"
#include "bind/options.h"
#include "bind/tensor.h"

#include <inttypes.h>
#include <string.h>

static const olb_class sparse_class;

ol_sparse **olb_push_sparse(lua_State *L) { return olb_push_object(L, &sparse_class); }

ol_sparse *olb_test_sparse(lua_State *L, int index) {
  ol_sparse **handle = olb_test_object(L, index, &sparse_class);
  return handle ? *handle : NULL;
}

ol_sparse *olb_check_sparse(lua_State *L, int index) {
  ol_sparse *a = olb_test_sparse(L, index);
  if (!a)
    olb_type_error(L, index, "a sparse matrix");
  return a;
}

/* The whole numbers of a vector, in a pushed copy. */
static const ol_tensor *check_indices(lua_State *L, int index, const char *what) {
  const ol_tensor *t = olb_check_tensor(L, index);
  if (ol_tensor_shape(t)->rank != 1)
    olb_error(L, "%s must be a list of integers, got the shape %s", what,
              ol_shape_text(ol_tensor_shape(t)).text);
  for (int64_t k = 0; ol_tensor_dtype(t) != OL_INT64 && k < ol_tensor_size(t); k++) {
    double value = ol_tensor_get(t, k);
    if (value != floor(value))
      olb_error(L, "%s must be integers, but entry %" PRId64 " is %.14g", what, k + 1, value);
  }
  ol_tensor *copy = olb_push_tensor(L);
  ol_error err;
  olb_check(L, ol_tensor_copy(t, OL_INT64, copy, &err), &err);
  return copy;
}

static int64_t largest(int64_t count, const int64_t *indices) {
  int64_t most = 0;
  for (int64_t k = 0; k < count; k++)
    most = ol_max(most, indices[k]);
  return most;
}

static int from_dense(lua_State *L) {
  const ol_tensor *dense = olb_check_dense(L, 1, OL_FLOAT64);
  const ol_shape *shape = ol_tensor_shape(dense);
  if (shape->rank != 2)
    olb_error(L, "sparse: expected rows, columns, values and a shape, or one dense matrix");
  ol_error err;
  ol_sparse **a = olb_push_sparse(L);
  olb_check(L, ol_sparse_from_dense(shape->dim[0], shape->dim[1], ol_tensor_data(dense), a, &err),
            &err);
  return 1;
}

static int l_sparse(lua_State *L) {
  if (lua_gettop(L) == 1)
    return olb_test_sparse(L, 1) ? 1 : from_dense(L);
  lua_settop(L, 4);
  const ol_tensor *rows = check_indices(L, 1, "sparse: the rows"),
                  *columns = check_indices(L, 2, "sparse: the columns"),
                  *values = olb_check_dense(L, 3, OL_FLOAT64);
  if (!ol_shape_equal(ol_tensor_shape(rows), ol_tensor_shape(columns)) ||
      !ol_shape_equal(ol_tensor_shape(rows), ol_tensor_shape(values)))
    olb_error(L, "sparse: rows, columns and values must have the same length, got %s, %s and %s",
              ol_shape_text(ol_tensor_shape(rows)).text,
              ol_shape_text(ol_tensor_shape(columns)).text,
              ol_shape_text(ol_tensor_shape(values)).text);
  ol_triplets t = {ol_tensor_size(rows), 1, ol_tensor_data(rows), ol_tensor_data(columns),
                   ol_tensor_data(values)};
  ol_shape shape = lua_isnil(L, 4)
                       ? *OL_MATRIX_SHAPE(largest(t.count, t.row), largest(t.count, t.column))
                       : olb_check_shape(L, 4);
  if (shape.rank != 2)
    olb_error(L, "sparse: the shape must be {rows, columns}, got %s", ol_shape_text(&shape).text);
  ol_error err;
  ol_sparse **a = olb_push_sparse(L);
  olb_check(L, ol_sparse_from_triplets(shape.dim[0], shape.dim[1], &t, a, &err), &err);
  return 1;
}

static int l_shape(lua_State *L) {
  const ol_sparse *a = olb_check_sparse(L, 1);
  lua_createtable(L, 2, 0);
  lua_pushinteger(L, a->rows);
  lua_rawseti(L, -2, 1);
  lua_pushinteger(L, a->columns);
  lua_rawseti(L, -2, 2);
  return 1;
}

static int l_rows(lua_State *L) {
  lua_pushinteger(L, olb_check_sparse(L, 1)->rows);
  return 1;
}

static int l_nnz(lua_State *L) {
  lua_pushinteger(L, ol_sparse_entries(olb_check_sparse(L, 1)));
  return 1;
}

static int l_todense(lua_State *L) {
  const ol_sparse *a = olb_check_sparse(L, 1);
  ol_sparse_to_dense(
      a, ol_tensor_data(olb_new_tensor(L, OL_FLOAT64, OL_MATRIX_SHAPE(a->rows, a->columns))));
  return 1;
}

static const ol_sparse *push_transpose(lua_State *L, const ol_sparse *a) {
  ol_error err;
  ol_sparse **t = olb_push_sparse(L);
  olb_check(L, ol_sparse_transpose(a, t, &err), &err);
  return *t;
}

static int l_transpose(lua_State *L) {
  push_transpose(L, olb_check_sparse(L, 1));
  return 1;
}

/* 0 for rows and 1 for columns. */
static int check_dim(lua_State *L, int64_t dim) {
  if (dim == 0 || dim < -2 || dim > 2)
    olb_error(L, "a sparse matrix has the dimensions 1 and 2, got %" PRId64, dim);
  return (int)(dim < 0 ? dim + 2 : dim - 1);
}

static int opt_dim(lua_State *L, int index) {
  return lua_isnoneornil(L, index) ? 0 : check_dim(L, olb_check_integer(L, index, "dim"));
}

static int l_slice(lua_State *L) {
  const ol_sparse *a = olb_check_sparse(L, 1);
  int dim = opt_dim(L, 4);
  int64_t length = dim ? a->columns : a->rows;
  int64_t given_first = olb_check_integer(L, 2, "first");
  int64_t given_last = lua_isnoneornil(L, 3) ? -1 : olb_check_integer(L, 3, "last");
  int64_t first = given_first < 0 ? length + 1 + given_first : given_first;
  int64_t last = given_last < 0 ? length + 1 + given_last : given_last;
  if (first < 1 || last > length || last < first - 1)
    olb_error(L, "slice: %" PRId64 " to %" PRId64 " is out of range for a length of %" PRId64,
              given_first, given_last, length);
  ol_error err;
  ol_sparse **part = olb_push_sparse(L);
  olb_check(L, ol_sparse_slice(a, dim, first - 1, last - first + 1, part, &err), &err);
  return 1;
}

static int l_take(lua_State *L) {
  const ol_sparse *a = olb_check_sparse(L, 1);
  int dim = opt_dim(L, 3);
  const ol_tensor *chosen = check_indices(L, 2, "take: the indices");
  if (dim)
    a = push_transpose(L, a);
  int64_t *rows = ol_tensor_data(chosen), count = ol_tensor_size(chosen);
  for (int64_t k = 0; k < count; k++) {
    if (rows[k] < 1 || rows[k] > a->rows)
      olb_error(L, "take: index %" PRId64 " is out of range for a length of %" PRId64, rows[k],
                a->rows);
    rows[k]--;
  }
  ol_error err;
  ol_sparse **taken = olb_push_sparse(L);
  olb_check(L, ol_sparse_take_rows(a, count, rows, taken, &err), &err);
  if (dim)
    push_transpose(L, *taken);
  return 1;
}

/* In halves, so that rounding errors grow with the logarithm of the count. */
static double sum_of(const double *values, int64_t count) {
  if (count > 256)
    return sum_of(values, count / 2) + sum_of(values + count / 2, count - count / 2);
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t k = 0; k < count; k++)
    sum += values[k];
  return sum;
}

static int l_sum(lua_State *L) {
  typedef struct {
    int64_t dim;
    bool keepdims;
  } reduction;
  static const ol_option options[] = {
      OL_INTEGER(reduction, dim, 0, OL_ANY), OL_BOOLEAN(reduction, keepdims, false), {0}};
  const ol_sparse *a = olb_check_sparse(L, 1);
  reduction how = {0};
  bool whole = lua_isnoneornil(L, 2);
  if (lua_istable(L, 2)) {
    olb_read_options(L, 2, options, &how);
    whole = olb_push_option(L, 2, "dim") == LUA_TNIL;
  } else if (!whole) {
    how.dim = olb_check_integer(L, 2, "dim");
  }
  int dim = whole ? -1 : check_dim(L, how.dim);
  ol_shape shape = {2, {dim == 1 ? a->rows : 1, dim == 0 ? a->columns : 1}};
  if (!how.keepdims)
    shape = (ol_shape){whole ? 0 : 1, {ol_shape_size(&shape)}};
  double *sums = ol_tensor_data(olb_new_tensor(L, OL_FLOAT64, &shape));
  memset(sums, 0, (size_t)ol_shape_size(&shape) * sizeof *sums);
  if (whole)
    *sums = sum_of(a->value, ol_sparse_entries(a));
  for (int64_t i = 0; !whole && i < a->rows; i++) {
    if (dim == 0)
      ol_sparse_row_add(a, i, 1, sums);
    else
      sums[i] = sum_of(a->value + a->start[i], a->start[i + 1] - a->start[i]);
  }
  olb_unwrap_scalar(L);
  return 1;
}

static int l_dot(lua_State *L) {
  const ol_sparse *a = olb_check_sparse(L, 1);
  const ol_tensor *x = olb_check_dense(L, 2, OL_FLOAT64);
  ol_shape shape = *ol_tensor_shape(x);
  if (shape.rank < 1 || shape.rank > 2 || shape.dim[0] != a->columns)
    olb_error(L, "dot: shapes do not match");
  shape.dim[0] = a->rows;
  ol_sparse_dot(a, shape.rank == 2 ? shape.dim[1] : 1, ol_tensor_data(x),
                ol_tensor_data(olb_new_tensor(L, OL_FLOAT64, &shape)));
  return 1;
}

static int l_tostring(lua_State *L) {
  enum { SHOWN = 6 };
  const ol_sparse *a = olb_check_sparse(L, 1);
  int64_t entries = ol_sparse_entries(a);
  lua_pushfstring(L, "sparse {%I, %I} with %I %s", (lua_Integer)a->rows, (lua_Integer)a->columns,
                  (lua_Integer)entries, entries == 1 ? "entry" : "entries");
  for (int64_t at = 0, row = 0; at < ol_min(entries, SHOWN); at++) {
    while (a->start[row + 1] <= at)
      row++;
    lua_pushfstring(L, "\n  (%I, %d)  %f", (lua_Integer)row + 1, a->column[at] + 1, a->value[at]);
    lua_concat(L, 2);
  }
  lua_pushstring(L, entries > SHOWN ? "\n  ..." : "");
  lua_concat(L, 2);
  return 1;
}

static int l_index(lua_State *L) {
  lua_settop(L, 2);
  if (lua_type(L, 2) != LUA_TSTRING)
    olb_error(L, "a sparse matrix cannot be indexed; use slice, take or todense");
  lua_rawget(L, lua_upvalueindex(1));
  return 1;
}

static void release_sparse(void *handle) { ol_sparse_release(*(ol_sparse **)handle); }

static const olb_class sparse_class = {
    .name = "sparse matrix",
    .size = sizeof(ol_sparse *),
    .release = release_sparse,
    .metamethods =
        (const luaL_Reg[]){
            {"__len", l_rows}, {"__tostring", l_tostring}, {"__index", l_index}, {0}},
    .methods = (const luaL_Reg[]){{"dot", l_dot},
                                  {"transpose", l_transpose},
                                  {"slice", l_slice},
                                  {"take", l_take},
                                  {"shape", l_shape},
                                  {"nnz", l_nnz},
                                  {"sum", l_sum},
                                  {"todense", l_todense},
                                  {0}},
};

void olb_open_sparse(lua_State *L) {
  olb_add_functions(L, NULL, (const luaL_Reg[]){{"sparse", l_sparse}, {0}}, OLB_PURE);
  olb_mark_all_pure(L, sparse_class.methods);
  olb_mark_all_pure(L, sparse_class.metamethods);
}
