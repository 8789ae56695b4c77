/* concat and stack. */
#include "bind/tensors/methods.h"
#include "core/copy.h"

#include <inttypes.h>

/* t:concat{others} becomes concat{t, others}. */
static void put_self_in_list(lua_State *L) {
  lua_Integer others = (lua_Integer)lua_rawlen(L, 2);
  lua_newtable(L);
  lua_pushvalue(L, 1);
  lua_rawseti(L, -2, 1);
  for (lua_Integer i = 1; i <= others; i++) {
    lua_rawgeti(L, 2, i);
    lua_rawseti(L, -2, i + 1);
  }
  lua_replace(L, 2);
  lua_remove(L, 1);
}

enum { FEW = 8 };

/* For a few plain tensors that fit together. It leaves them on the stack. */
static bool concat_directly(lua_State *L, int count) {
  const ol_tensor *parts[FEW];
  for (int i = 0; i < count; i++) {
    lua_rawgeti(L, 1, i + 1);
    parts[i] = olb_test_plain(L, -1);
    if (!parts[i] || ol_tensor_dtype(parts[i]) != ol_tensor_dtype(parts[0]))
      return false;
  }
  ol_shape shape = parts[0]->window.shape;
  int dim = olb_opt_dim(L, 2, shape.rank);
  int64_t length = 0;
  for (int i = 0; i < count; i++) {
    length += shape.dim[dim] = parts[i]->window.shape.dim[dim];
    if (!ol_shape_equal(&shape, ol_tensor_shape(parts[i])))
      return false;
  }
  shape.dim[dim] = length;
  ol_tensor place = *olb_new_tensor(L, ol_tensor_dtype(parts[0]), &shape);
  for (int i = 0; i < count; i++) {
    place.window.shape.dim[dim] = parts[i]->window.shape.dim[dim];
    ol_elements to = ol_tensor_elements(&place), from = ol_tensor_elements(parts[i]);
    ol_error never;
    ol_copy_elements(&to, &from, &never);
    place.window.offset += place.window.shape.dim[dim] * place.window.stride[dim];
  }
  return true;
}

typedef struct {
  bool traced;
  int of_tensors; /* their common type, or -1 if all are numbers */
} entries;

/* Pushes a copy of the list, with tensors for the lists in it. */
static entries push_entries(lua_State *L, int64_t count) {
  entries all = {.of_tensors = -1};
  lua_createtable(L, (int)ol_min(count, INT32_MAX), 0);
  for (int64_t i = 1; i <= count; i++) {
    lua_rawgeti(L, 1, i);
    if (!olb_is_scalar(L, -1) && !lua_istable(L, -1) && !olb_test_tensor(L, -1))
      olb_error(L, "entry %" PRId64 " of the list must be a tensor, got %s", i,
                olb_type_name(L, -1));
    all.traced |= olb_begin(L, lua_gettop(L), 1).recording != NULL;
    const ol_tensor *t = olb_test_tensor(L, -1);
    if (t)
      all.of_tensors = (int)ol_promote(
          ol_tensor_dtype(t), all.of_tensors < 0 ? ol_tensor_dtype(t) : (ol_dtype)all.of_tensors);
    lua_rawseti(L, -2, i);
  }
  return all;
}

/* In concat, a number counts as a vector of one. */
static int join_in_graph(lua_State *L, int64_t count, bool stacks) {
  lua_settop(L, 2);
  ol_piece *parts = lua_newuserdatauv(L, (size_t)count * sizeof *parts, 0);
  entries all = push_entries(L, count);
  olb_expression e = all.traced ? olb_begin_traced(L) : olb_begin(L, 1, 0);
  e.integers = all.of_tensors == OL_INT64;
  int dim = 0;
  for (int64_t i = 0; i < count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, i + 1);
    ol_id part = olb_operand(&e, -1);
    if (all.of_tensors == OL_FLOAT32) /* a number does not widen them */
      part = ol_cast(e.g, part, OL_FLOAT32);
    olb_check_graph(L, e.g);
    bool grows = stacks || ol_is_scalar(e.g, part);
    dim = olb_opt_dim(L, 2, ol_rank_of(e.g, part) + grows);
    parts[i].node = grows ? ol_insert_dim(e.g, part, dim) : part;
  }
  return olb_finish(&e, ol_concat(e.g, parts, count, dim));
}

static int join(lua_State *L, bool stacks) {
  if (olb_test_tensor(L, 1) && lua_istable(L, 2))
    put_self_in_list(L);
  int64_t count = lua_istable(L, 1) ? (int64_t)lua_rawlen(L, 1) : 0;
  if (count == 0)
    olb_type_error(L, 1, "a list of one or more tensors");
  lua_settop(L, 2);
  return !stacks && count <= FEW && concat_directly(L, (int)count)
             ? 1
             : join_in_graph(L, count, stacks);
}

static int l_concat(lua_State *L) { return join(L, false); }
static int l_stack(lua_State *L) { return join(L, true); }

void olb_open_tensor_join(lua_State *L) {
  olb_add_methods(L, (const luaL_Reg[]){{"concat", l_concat}, {"stack", l_stack}, {0}});
}
