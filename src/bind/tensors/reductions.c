/* Operations along a dimension, or over all elements. */
#include "bind/options.h"
#include "bind/tensors/methods.h"
#include "bind/tensors/sparse.h"
#include "kernels/reduce.h"

#include <math.h>

/* Up to ARGMIN, in the order of ol_fold. */
typedef enum {
  SUM,
  MAX,
  MIN,
  PROD,
  ARGMAX,
  ARGMIN,
  MEAN,
  LOGSUMEXP,
  NORM,
  CUMSUM,
  SORT,
  SOFTMAX
} kind;

static const char *const names[] = {"sum",  "max",       "min",  "prod",   "argmax", "argmin",
                                    "mean", "logsumexp", "norm", "cumsum", "sort",   "softmax"};

typedef struct {
  double p;
  bool keepdims;
  int dim;
} settings;

static settings read_settings(lua_State *L, kind which, int rank) {
  static const ol_option along[] = {OL_OTHER("dim"), {0}};
  static const ol_option reducing[] = {OL_BOOLEAN(settings, keepdims, false), {0}};
  static const ol_option of_norm[] = {OL_REAL(settings, p, 2, OL_LIMIT), {0}};
  settings given = {.p = 2, .dim = OL_ALL_DIMS};
  int type = lua_type(L, 2);
  if (type == LUA_TNONE || type == LUA_TNIL)
    return given;
  if (which == NORM && type != LUA_TTABLE)
    olb_error(L, "norm takes its options in a table, such as {p = 1} or {dim = 2}");
  if ((which == MAX || which == MIN) && (rank == 0 || olb_test_tensor(L, 2)))
    olb_error(L, "%s reduces one tensor; to compare two values, use ol.%simum", names[which],
              names[which]);
  if (type != LUA_TTABLE) {
    given.dim = olb_check_dim(L, 2, rank);
    return given;
  }
  olb_option_group groups[] = {{along, &given}, {reducing, &given}, {of_norm, &given}};
  olb_read_option_groups(L, 2, groups, which == NORM ? 3 : which < NORM ? 2 : 1);
  olb_push_option(L, 2, "dim");
  if (!lua_isnil(L, -1))
    given.dim = olb_check_dim(L, -1, rank);
  return given;
}

static ol_id build(ol_graph *g, kind which, ol_id x, const settings *given) {
  int dim = given->dim;
  switch (which) {
  case MEAN:
    return ol_mean(g, x, dim);
  case LOGSUMEXP:
    return ol_logsumexp(g, x, dim);
  case NORM:
    return ol_p_norm(g, x, given->p, dim);
  case SOFTMAX:
    return ol_softmax(g, x, dim);
  case CUMSUM:
    return dim == OL_ALL_DIMS ? ol_cumsum(g, ol_flat(g, x), 0) : ol_cumsum(g, x, dim);
  case SORT:
    return ol_is_scalar(g, x) ? x : ol_sort(g, x, dim == OL_ALL_DIMS ? ol_rank_of(g, x) - 1 : dim);
  default:
    return ol_reduce(g, OL_SUM + (int)which, x, dim);
  }
}

static bool locate_directly(lua_State *L, ol_fold which, int dim) {
  const ol_tensor *t = olb_test_plain(L, 1);
  if (!t || ol_tensor_size(t) == 0)
    return false;
  int rank = t->window.shape.rank;
  bool whole = dim == OL_ALL_DIMS || rank == 1;
  ol_lines lines;
  if (!ol_window_lines(&t->window, whole ? 0 : dim, whole ? rank : dim + 1, &lines))
    return false;
  int64_t position, *out = &position;
  if (!whole) {
    ol_shape shape = t->window.shape;
    ol_shape_replace(&shape, dim, OL_SCALAR_SHAPE);
    out = ol_tensor_data(olb_new_tensor(L, OL_INT64, &shape));
  }
  ol_fold_lines(which, ol_tensor_dtype(t), &lines, ol_tensor_data(t), out);
  if (whole)
    lua_pushinteger(L, *out);
  return true;
}

/* Takes the norm on top of the stack again if its squares may have left the type's range. */
static void rescue_norm(lua_State *L, ol_dtype dtype) {
  double norm = lua_tonumber(L, -1);
  if (!isinf(norm) && !(norm < (dtype == OL_FLOAT32 ? 0x1p-40 : 0x1p-450)))
    return;
  olb_expression e = olb_begin(L, 1, 1);
  olb_finish(&e, ol_scaled_norm(e.g, olb_operand(&e, 1), 2, OL_ALL_DIMS));
}

/* Its upvalue is its kind. */
static int l_reduce(lua_State *L) {
  kind which = (kind)lua_tointeger(L, lua_upvalueindex(1));
  const ol_tensor *t = olb_test_plain(L, 1);
  if (!t && which == SUM && olb_test_sparse(L, 1))
    return olb_sparse_sum(L);
  t = t || olb_is_scalar(L, 1) ? t : olb_check_array(L, 1);
  settings given = read_settings(L, which, t ? t->window.shape.rank : 0);
  if ((which == ARGMAX || which == ARGMIN) && !given.keepdims &&
      locate_directly(L, (ol_fold)which, given.dim))
    return 1;
  olb_expression e = olb_begin(L, 1, 1);
  ol_id x = olb_operand(&e, 1), result = build(e.g, which, x, &given);
  olb_finish(&e, given.keepdims ? ol_keep_dims(e.g, result, x, given.dim) : result);
  if (which == NORM && given.p == 2 && lua_type(L, -1) == LUA_TNUMBER)
    rescue_norm(L, t ? ol_tensor_dtype(t) : OL_FLOAT64);
  return 1;
}

void olb_open_reductions(lua_State *L) {
  for (int which = 0; which < OL_COUNT(names); which++) {
    lua_pushinteger(L, which);
    lua_pushcclosure(L, l_reduce, 1);
    olb_add_method(L, names[which]);
  }
}
