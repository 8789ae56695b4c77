#include "bind/trace/flatten.h"

#include "bind/module.h"

#include <inttypes.h>

typedef struct {
  olb_expression *e;
  const char *what;
  ol_dtype dtype;
  ol_piece *next;
} gathering;

static void gather_leaf(lua_State *L, const olb_entry *leaf, void *data) {
  gathering *work = data;
  ol_graph *g = work->e->g;
  if (!olb_is_scalar(L, -1) && !lua_istable(L, -1) && !olb_test_tensor(L, -1))
    olb_error(L, "%s must be made of numbers, got a %s", work->what, olb_type_name(L, -1));
  ol_id node = olb_operand(work->e, -1);
  olb_check_graph(L, g);
  olb_check_leaf_shape(L, leaf, &ol_pattern_of(g, node)->window.shape, work->what);
  *work->next++ = ol_piece_at(g, ol_cast(g, node, work->dtype), &leaf->window);
}

ol_id olb_flatten_node(olb_expression *e, const olb_layout *layout, int index, const char *what,
                       ol_dtype dtype) {
  index = lua_absindex(e->L, index);
  ol_piece *pieces = lua_newuserdatauv(e->L, (size_t)layout->leaf_count * sizeof *pieces, 0);
  olb_visit_point(e->L, layout, index, what, gather_leaf, &(gathering){e, what, dtype, pieces});
  ol_id flat = layout->leaf_count == 1 ? ol_flat(e->g, pieces->node)
                                       : ol_embed(e->g, dtype, OL_VECTOR_SHAPE(layout->size),
                                                  pieces, layout->leaf_count, true);
  lua_pop(e->L, 1);
  olb_check_graph(e->L, e->g);
  return flat;
}

const olb_layout *olb_take_result(olb_expression *e, bool is_vector, ol_id x, ol_ports *ports) {
  lua_State *L = e->L;
  ol_graph *g = e->g;
  ports->x = x;
  if (lua_isnil(L, -1))
    olb_error(L, "the function returned nothing; is a `return` missing?");
  if (is_vector) {
    if (!olb_is_scalar(L, -1) && !olb_test_tensor(L, -1) && !lua_istable(L, -1))
      olb_error(L, "the function must return numbers or tensors, but it returned a %s",
                olb_type_name(L, -1));
    const olb_layout *layout = olb_push_layout(L, -1);
    ports->output = olb_flatten_node(e, layout, -2, "the function's result", OL_FLOAT64);
    ports->value =
        ol_times(g, ol_literal(g, 0.5), ol_total(g, ol_times(g, ports->output, ports->output)));
    olb_check_graph(L, g);
    return layout;
  }
  const ol_tensor *t = olb_test_tensor(L, -1);
  if (t && ol_tensor_size(t) != 1)
    olb_error(L,
              "the function must return one number (a scalar), but it returned a tensor of shape "
              "%s; sum it, or use ol.least_squares or ol.jacobian",
              ol_shape_text(ol_tensor_shape(t)).text);
  if (!t && !olb_is_scalar(L, -1))
    olb_error(L, "the function must return one number, but it returned a %s", olb_type_name(L, -1));
  ports->value = ol_cast(g, ol_reshape(g, olb_operand(e, -1), OL_SCALAR_SHAPE), OL_FLOAT64);
  ports->output = ol_flat(g, ports->value);
  olb_check_graph(L, g);
  return NULL;
}

typedef struct {
  olb_expression *e;
  ol_id flat;
} spreading;

static void push_leaf(lua_State *L, const olb_entry *leaf, void *data) {
  const spreading *work = data;
  ol_graph *g = work->e->g;
  olb_push_traced(L, work->e->recording,
                  ol_cast(g, ol_view(g, work->flat, &leaf->window), leaf->dtype));
}

void olb_push_traced_point(olb_expression *e, const olb_layout *layout, ol_id flat) {
  olb_build_point(e->L, layout, push_leaf, &(spreading){e, flat});
}

void olb_push_point_again(lua_State *L, int index, bool constant) {
  index = lua_absindex(L, index);
  const olb_layout *layout = olb_push_layout(L, index);
  int slot = lua_gettop(L);
  if (olb_context_of(L)->tracer) {
    olb_expression e = olb_begin_traced(L);
    ol_id flat = olb_flatten_node(&e, layout, index, "x", layout->dtype);
    olb_push_traced_point(&e, layout, constant ? ol_stop(e.g, flat) : flat);
  } else {
    const ol_tensor *flat = olb_push_flat(L, layout, index, "x", layout->dtype);
    olb_push_point(L, layout, layout->dtype, ol_tensor_data(flat));
  }
  lua_replace(L, slot);
  lua_settop(L, slot);
}

static int l_unflatten(lua_State *L) {
  const olb_layout *layout = lua_touserdata(L, lua_upvalueindex(1));
  const ol_tensor *flat = olb_check_any_tensor(L, 1);
  if (ol_tensor_size(flat) != layout->size)
    olb_error(L, "unflatten: the point has %" PRId64 " numbers, but this has shape %s",
              layout->size, ol_shape_text(ol_tensor_shape(flat)).text);
  if (flat->storage->traced) {
    olb_expression e = olb_begin(L, 1, 1);
    olb_push_traced_point(&e, layout, olb_operand(&e, 1));
  } else {
    olb_push_point(L, layout, layout->dtype, ol_tensor_data(olb_check_dense(L, 1, layout->dtype)));
  }
  return 1;
}

static int l_flatten(lua_State *L) {
  const olb_layout *layout = olb_push_layout(L, 1);
  if (olb_context_of(L)->tracer) {
    olb_expression e = olb_begin_traced(L);
    olb_finish(&e, olb_flatten_node(&e, layout, 1, "x", layout->dtype));
  } else {
    olb_push_flat(L, layout, 1, "x", layout->dtype);
  }
  lua_insert(L, -2);
  lua_pushcclosure(L, l_unflatten, 1);
  return 2;
}

void olb_open_flatten(lua_State *L) {
  static const luaL_Reg functions[] = {{"flatten", l_flatten}, {0}};
  olb_add_functions(L, NULL, functions, OLB_PURE);
  olb_mark_pure(L, l_unflatten);
}
