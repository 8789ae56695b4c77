#include "bind/assign.h"

#include "bind/expression.h"

static void assign_traced(lua_State *L, const ol_tensor *to, int index) {
  if (to->storage->traced)
    olb_check_recording(L, ol_recording_of(to));
  olb_expression e = olb_begin(L, index, 1);
  e = e.recording ? e : olb_begin_traced(L);
  e.integers = ol_tensor_dtype(to) == OL_INT64;
  ol_id value = ol_cast(e.g, olb_operand(&e, index), ol_tensor_dtype(to));
  olb_finish_quietly(&e);
  ol_traced_write(e.recording, to, value);
  olb_check_graph(L, e.g);
}

static void assign_plain(lua_State *L, const ol_tensor *to, const ol_tensor *from) {
  ol_error err;
  olb_check(L, ol_tensor_assign(to, from, &err), &err);
}

static void assign_number(lua_State *L, const ol_tensor *to, int index) {
  ol_error err;
  if (to->window.shape.rank == 0) {
    olb_check(L, ol_tensor_will_write(to, &err), &err);
    olb_store_element(L, index, to->storage, to->window.offset);
    return;
  }
  _Alignas(ol_buffer) char room[sizeof(ol_buffer) + sizeof(double)];
  ol_storage one = {.size = 1, .dtype = ol_tensor_dtype(to), .buffer = (ol_buffer *)room};
  olb_store_element(L, index, &one, 0);
  assign_plain(L, to, &(ol_tensor){.storage = &one});
}

void olb_assign(lua_State *L, const ol_tensor *to, int index) {
  index = lua_absindex(L, index);
  if (lua_type(L, index) == LUA_TNUMBER && !to->storage->traced) {
    assign_number(L, to, index);
    return;
  }
  if (olb_is_scalar(L, index)) {
    assign_traced(L, to, index);
    return;
  }
  if (lua_istable(L, index)) {
    olb_push_list(L, index, ol_tensor_dtype(to));
    lua_replace(L, index);
  }
  const ol_tensor *from = olb_test_tensor(L, index);
  if (!from)
    olb_error(L, "a tensor holds numbers, and cannot be given %s%s",
              lua_isnoneornil(L, index) ? "" : "a ", olb_type_name(L, index));
  ol_shape both;
  if (!ol_shape_broadcast(ol_tensor_shape(from), ol_tensor_shape(to), &both) ||
      !ol_shape_equal(&both, ol_tensor_shape(to)))
    olb_error(L, "a value of shape %s does not fit a place of shape %s",
              ol_shape_text(ol_tensor_shape(from)).text, ol_shape_text(ol_tensor_shape(to)).text);
  if (to->storage->traced || from->storage->traced)
    assign_traced(L, to, index);
  else
    assign_plain(L, to, from);
}
