#include "bind/expression.h"

#include "graph/evaluate.h"

#include <inttypes.h>

olb_expression olb_begin_traced(lua_State *L) {
  ol_recording *recording = olb_context_of(L)->tracer->recording;
  lua_Debug caller;
  if (olb_find_caller(L, &caller))
    ol_recording_at(recording, caller.short_src, caller.currentline);
  return (olb_expression){L, &recording->graph, recording, recording->graph.node_count, false};
}

/* Gives the recording of a value that is not a Lua number, or NULL, and its tensor or its node. */
static inline const ol_recording *look_at(lua_State *L, int index, const ol_tensor **t, ol_id *id) {
  *t = olb_test_tensor(L, index);
  const olb_traced_number *number = *t ? NULL : olb_test_traced_number(L, index);
  *id = number ? number->id : OL_NONE;
  if (number)
    return number->recording;
  *t = *t ? *t : olb_check_any_tensor(L, index);
  return (*t)->storage->traced ? ol_recording_of(*t) : NULL;
}

olb_expression olb_begin(lua_State *L, int first, int count) {
  bool traced = false, integers = false;
  for (int index = first; index < first + count; index++) {
    if (lua_type(L, index) == LUA_TNUMBER)
      continue;
    const ol_tensor *t;
    ol_id id;
    const ol_recording *recording = look_at(L, index, &t, &id);
    if (recording)
      olb_check_recording(L, recording);
    traced |= recording != NULL;
    integers |= t && ol_tensor_dtype(t) == OL_INT64;
  }
  if (traced) {
    olb_expression e = olb_begin_traced(L);
    return (olb_expression){L, e.g, e.recording, e.first, integers};
  }
  olb_context *context = olb_context_of(L);
  olb_collect_if_due(L, context); /* now, so that the result can have the memory */
  ol_graph *g = &context->engine->eager;
  if (g->node_count != 1 || ol_failed(g)) {
    ol_graph_reset(g);
    olb_check_graph(L, g);
  }
  return (olb_expression){.L = L, .g = g, .integers = integers};
}

ol_id olb_operand(olb_expression *e, int index) {
  lua_State *L = e->L;
  if (e->integers && lua_isinteger(L, index))
    return ol_number(e->g, OL_INT64, (ol_cell){.bits = lua_tointeger(L, index)});
  if (lua_type(L, index) == LUA_TNUMBER)
    return ol_number(e->g, OL_FLOAT64, (ol_cell){.real = lua_tonumber(L, index)});
  const ol_tensor *t;
  ol_id id;
  const ol_recording *recording = look_at(L, index, &t, &id);
  if (recording && recording != e->recording)
    olb_check_recording(L, recording);
  return !t ? id : recording ? ol_traced_read(e->recording, t) : ol_capture(e->g, t);
}

void olb_finish_quietly(olb_expression *e) {
  olb_check_graph(e->L, e->g);
  ol_error err;
  if (ol_evaluate_fallible(e->g, e->first, &err) == OL_OK)
    return;
  /* At another point it might not have failed, and no guard would tell. */
  olb_note_effect(e->L, "catches an error");
  olb_raise(e->L, &err);
}

static void push_plain_scalar(olb_expression *e, ol_id id) {
  ol_error err;
  ol_cell value;
  ol_dtype dtype = ol_dtype_of(e->g, id);
  ol_status status = ol_evaluate_scalar_result(e->g, id, &value, &err);
  ol_graph_reset(e->g);
  olb_check(e->L, status, &err);
  if (dtype == OL_INT64)
    lua_pushinteger(e->L, value.bits);
  else
    lua_pushnumber(e->L, dtype == OL_FLOAT32 ? value.single : value.real);
}

/* Making the userdata may raise, so meanwhile the engine owns the result. It may also run a
 * finalizer that comes here again, which is why it cannot be made before the graph is evaluated. */
static void hand_over(lua_State *L, const ol_tensor *result) {
  olb_context *context = olb_context_of(L);
  ol_storage **in_transit = &context->engine->in_transit.storage;
  if (*in_transit && lua_gc(L, LUA_GCISRUNNING) == 1) /* left by an error */
    ol_tensor_release(&context->engine->in_transit);
  ol_storage *outer = *in_transit;
  *in_transit = result->storage;
  *olb_push_handle(L, context) = *result;
  *in_transit = outer;
}

int olb_finish(olb_expression *e, ol_id id) {
  if (e->recording) {
    olb_finish_quietly(e);
    olb_push_traced(e->L, e->recording, id);
  } else if (ol_is_scalar(e->g, id)) {
    push_plain_scalar(e, id);
  } else {
    ol_error err;
    ol_tensor result;
    ol_status status = ol_evaluate_result(e->g, id, &result, &err);
    ol_graph_reset(e->g);
    olb_check(e->L, status, &err);
    hand_over(e->L, &result);
  }
  return 1;
}

double olb_finish_guarded(olb_expression *e, ol_id id) {
  id = ol_cast(e->g, id, OL_FLOAT64);
  if (!e->recording) {
    push_plain_scalar(e, id);
    double value = lua_tonumber(e->L, -1);
    lua_pop(e->L, 1);
    return value;
  }
  olb_check_graph(e->L, e->g);
  ol_error err;
  ol_cell value;
  olb_check(e->L, ol_recording_guard(e->recording, id, &value, &err), &err);
  return value.real;
}

int olb_check_dim(lua_State *L, int index, int rank) {
  int64_t dim = olb_check_integer(L, index, "dim");
  if (dim == 0 || dim > rank || dim < -rank)
    olb_error(L, "dim %" PRId64 " is out of range: the tensor has %d, counted from 1", dim, rank);
  return (int)(dim > 0 ? dim - 1 : dim + rank);
}
