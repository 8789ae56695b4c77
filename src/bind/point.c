#include "bind/point.h"

#include <inttypes.h>

typedef struct {
  const olb_layout *layout;
  int key_list; /* a stack slot */
  int64_t next; /* the entry to take next */
  const char *what;
  olb_leaf_action *action;
  void *data;
} walk;

static walk start_walk(lua_State *L, const olb_layout *layout, olb_leaf_action *action,
                       void *data) {
  luaL_checkstack(L, LUA_MINSTACK, NULL); /* for a leaf's action, and its nested lists */
  if (layout->entries[0].kind == OLB_TABLE) {
    olb_recall(L, layout);
    lua_getiuservalue(L, -1, 1);
    lua_remove(L, -2);
  } else {
    lua_pushnil(L);
  }
  return (walk){.layout = layout, .key_list = lua_gettop(L), .action = action, .data = data};
}

static void build(lua_State *L, walk *w) {
  const olb_entry *entry = &w->layout->entries[w->next++];
  if (entry->kind != OLB_TABLE) {
    w->action(L, entry, w->data);
    return;
  }
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_newtable(L);
  for (int64_t i = 0; i < entry->children; i++) {
    lua_rawgeti(L, w->key_list, w->next);
    build(L, w);
    lua_rawset(L, -3);
  }
}

void olb_build_point(lua_State *L, const olb_layout *layout, olb_leaf_action *push_leaf,
                     void *data) {
  walk w = start_walk(L, layout, push_leaf, data);
  build(L, &w);
  lua_remove(L, w.key_list);
}

static void visit_entry(lua_State *L, walk *w) {
  const olb_entry *entry = &w->layout->entries[w->next++];
  if (entry->kind != OLB_TABLE) {
    w->action(L, entry, w->data);
    return;
  }
  int table = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (!lua_istable(L, table))
    olb_error(L, "%s must have the point's structure, but has a %s where the point has a table",
              w->what, olb_test_tensor(L, table) ? "tensor" : luaL_typename(L, table));
  for (int64_t i = 0; i < entry->children; i++) {
    lua_rawgeti(L, w->key_list, w->next);
    lua_pushvalue(L, -1);
    if (lua_rawget(L, table) == LUA_TNIL)
      olb_error(L, "%s must have the point's structure, but lacks the field '%s'", w->what,
                lua_tostring(L, -2));
    visit_entry(L, w);
    if (lua_gettop(L) > table + 2) {
      lua_remove(L, -2);
      lua_rawset(L, table);
    }
    lua_settop(L, table);
  }
  int64_t count = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
    count++;
  if (count != entry->children)
    olb_error(L, "%s must have the point's structure, but has %" PRId64 " fields for its %" PRId64,
              w->what, count, entry->children);
}

void olb_visit_point(lua_State *L, const olb_layout *layout, int index, const char *what,
                     olb_leaf_action *visit, void *data) {
  index = lua_absindex(L, index);
  if (lua_isnoneornil(L, index))
    olb_error(L, "%s is missing (got nil)", what);
  walk w = start_walk(L, layout, visit, data);
  w.what = what;
  lua_pushvalue(L, index);
  visit_entry(L, &w);
  lua_settop(L, w.key_list - 1);
}

void olb_check_leaf_shape(lua_State *L, const olb_entry *leaf, const ol_shape *shape,
                          const char *what) {
  if (!ol_shape_equal(shape, &leaf->window.shape))
    olb_error(L, "%s has shape %s where the point has shape %s", what, ol_shape_text(shape).text,
              ol_shape_text(&leaf->window.shape).text);
}

typedef struct {
  ol_dtype dtype;
  char *elements;
  const char *what;
} flat_form;

static void *part_of(const flat_form *flat, const olb_entry *leaf) {
  return flat->elements + leaf->window.offset * (int64_t)ol_dtype_size(flat->dtype);
}

static double number_at(const flat_form *flat, const olb_entry *leaf) {
  const void *part = part_of(flat, leaf);
  return flat->dtype == OL_FLOAT32 ? *(const float *)part : *(const double *)part;
}

static void read_leaf(lua_State *L, const olb_entry *leaf, void *data) {
  const flat_form *flat = data;
  if (!lua_isuserdata(L, -1) && !lua_istable(L, -1) && lua_type(L, -1) != LUA_TNUMBER)
    olb_error(L, "%s must be made of numbers, got a %s", flat->what, luaL_typename(L, -1));
  const ol_tensor *t = olb_check_tensor(L, -1);
  olb_check_leaf_shape(L, leaf, ol_tensor_shape(t), flat->what);
  ol_error err;
  olb_check(L, ol_tensor_read(t, flat->dtype, part_of(flat, leaf), &err), &err);
}

void olb_read_point(lua_State *L, const olb_layout *layout, int index, const char *what,
                    ol_dtype dtype, void *flat) {
  olb_visit_point(L, layout, index, what, read_leaf, &(flat_form){dtype, flat, what});
}

ol_tensor *olb_push_flat(lua_State *L, const olb_layout *layout, int index, const char *what,
                         ol_dtype dtype) {
  index = lua_absindex(L, index);
  ol_tensor *flat = olb_new_tensor(L, dtype, OL_VECTOR_SHAPE(layout->size));
  olb_read_point(L, layout, index, what, dtype, ol_tensor_data(flat));
  return flat;
}

static void push_leaf(lua_State *L, const olb_entry *leaf, void *data) {
  const flat_form *flat = data;
  if (leaf->kind == OLB_NUMBER) {
    lua_pushnumber(L, number_at(flat, leaf));
    return;
  }
  ol_error err;
  const ol_tensor *t = olb_new_tensor(L, leaf->dtype, &leaf->window.shape);
  olb_check(L, ol_tensor_write(t, flat->dtype, part_of(flat, leaf), &err), &err);
}

void olb_push_point(lua_State *L, const olb_layout *layout, ol_dtype dtype, const void *flat) {
  olb_build_point(L, layout, push_leaf, &(flat_form){.dtype = dtype, .elements = (char *)flat});
}

/* Writes into the nested list on top of the stack, which has the shape of `part`. */
static void write_list(lua_State *L, const flat_form *flat, const olb_entry *part) {
  olb_entry row = *part;
  ol_window_select(&row.window, 0, 0);
  for (int64_t i = 1; i <= part->window.shape.dim[0]; i++) {
    if (row.window.shape.rank == 0) {
      lua_pushnumber(L, number_at(flat, &row));
      lua_rawseti(L, -2, i);
    } else {
      if (lua_rawgeti(L, -1, i) != LUA_TTABLE)
        olb_error(L, "the point no longer has its structure");
      write_list(L, flat, &row);
      lua_pop(L, 1);
    }
    row.window.offset += part->window.stride[0];
  }
}

static void write_leaf(lua_State *L, const olb_entry *leaf, void *data) {
  const flat_form *flat = data;
  if (leaf->kind == OLB_NUMBER) {
    lua_pushnumber(L, number_at(flat, leaf));
  } else if (lua_istable(L, -1)) {
    write_list(L, flat, leaf);
  } else {
    const ol_tensor *t = olb_check_tensor(L, -1);
    olb_check_leaf_shape(L, leaf, ol_tensor_shape(t), flat->what);
    if (ol_tensor_dtype(t) == OL_INT64)
      olb_error(L, "an int64 tensor cannot be updated in place; use astype(\"float64\")");
    ol_error err;
    olb_check(L, ol_tensor_write(t, flat->dtype, part_of(flat, leaf), &err), &err);
  }
}

void olb_write_point(lua_State *L, const olb_layout *layout, int index, ol_dtype dtype,
                     const void *flat) {
  if (layout->entries[0].kind == OLB_NUMBER)
    olb_error(L, "a Lua number cannot be updated in place; put it in a tensor or a table");
  olb_visit_point(L, layout, index, "x", write_leaf, &(flat_form){dtype, (char *)flat, "x"});
}
