/* Finds the structure of a point. A layout's user value lists each entry's key. */
#include "bind/point.h"
#include "bind/tracer.h"

#include <stdlib.h>
#include <string.h>

enum { DEEPEST_POINT = 64, MOST_ENTRIES = 1 << 20 };

static void release_layout(void *layout) { ol_free(((olb_layout *)layout)->entries); }

static const olb_class layout_class = {
    .name = "layout", .size = sizeof(olb_layout), .user_values = 1, .release = release_layout};

static int64_t count_keys(lua_State *L) {
  int64_t count = 0;
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
    count++;
  return count;
}

/* Whether the value on top is a rectangular list of numbers. The first row at each depth gives
 * `shape` its length there. */
static bool is_number_list(lua_State *L, ol_shape *shape, int depth, bool first) {
  if (!lua_istable(L, -1))
    return olb_is_scalar(L, -1) && depth == shape->rank;
  int64_t length = (int64_t)lua_rawlen(L, -1);
  if (first && depth < OL_MAX_RANK)
    shape->dim[shape->rank++] = length;
  if (depth >= shape->rank || length == 0 || length != shape->dim[depth] || length != count_keys(L))
    return false;
  bool fits = true;
  for (int64_t i = 1; fits && i <= length; i++) {
    lua_rawgeti(L, -1, i);
    fits = is_number_list(L, shape, depth + 1, first && i == 1);
    lua_pop(L, 1);
  }
  return fits;
}

typedef struct {
  const char *text; /* NULL for an integer key */
  size_t length;
  lua_Integer number;
} key;

static int compare_keys(const void *left, const void *right) {
  const key *a = left, *b = right;
  if (!a->text || !b->text)
    return a->text ? 1 : b->text ? -1 : (a->number > b->number) - (a->number < b->number);
  int order = memcmp(a->text, b->text, a->length < b->length ? a->length : b->length);
  return order ? order : (a->length > b->length) - (a->length < b->length);
}

/* Pushes the keys of the table on top of the stack, integers first, and counts them. */
static const key *push_sorted_keys(lua_State *L, int64_t *count) {
  int64_t room = count_keys(L);
  /* This may run the collector, and so a finalizer that changes the table. */
  key *keys = lua_newuserdatauv(L, (size_t)room * sizeof *keys, 0), *next = keys;
  for (lua_pushnil(L); lua_next(L, -3); lua_pop(L, 1), next++) {
    if (next == keys + room)
      olb_error(L, "the point changed while it was read");
    *next = (key){0};
    if (lua_type(L, -2) == LUA_TSTRING)
      next->text = lua_tolstring(L, -2, &next->length);
    else if (lua_isinteger(L, -2))
      next->number = lua_tointeger(L, -2);
    else
      olb_error(L, "the keys of a point are strings or integers, but one is a %s",
                luaL_typename(L, -2));
  }
  *count = next - keys;
  qsort(keys, (size_t)*count, sizeof *keys, compare_keys);
  return keys;
}

static olb_entry *add_entry(lua_State *L, olb_layout *layout, olb_entry_kind kind) {
  ol_error err;
  if (layout->entry_count == MOST_ENTRIES)
    olb_error(L, "a point has at most %d fields; put its numbers in tensors", MOST_ENTRIES);
  olb_check(L, ol_reserve(&layout->entries, layout->entry_count + 1, sizeof(olb_entry), &err),
            &err);
  olb_entry *entry = &layout->entries[layout->entry_count++];
  *entry = (olb_entry){.kind = kind};
  return entry;
}

static void add_leaf(lua_State *L, olb_layout *layout, const ol_shape *shape, ol_dtype dtype) {
  olb_entry *leaf = add_entry(L, layout, shape->rank ? OLB_TENSOR : OLB_NUMBER);
  leaf->dtype = dtype == OL_FLOAT32 ? OL_FLOAT32 : OL_FLOAT64;
  leaf->window = ol_window_dense(shape, layout->size);
  if (layout->leaf_count++ == 0 || leaf->dtype == OL_FLOAT64)
    layout->dtype = leaf->dtype;
  layout->size += ol_shape_size(shape);
}

/* Describes the value on top of the stack. */
static void describe(lua_State *L, olb_layout *layout, int key_list, int depth) {
  const ol_tensor *t = olb_test_tensor(L, -1);
  ol_shape shape = {0};
  luaL_checkstack(L, OL_MAX_RANK + LUA_MINSTACK, NULL);
  if (t || is_number_list(L, &shape, 0, true)) {
    add_leaf(L, layout, t ? ol_tensor_shape(t) : &shape, t ? ol_tensor_dtype(t) : OL_FLOAT64);
    return;
  }
  if (!lua_istable(L, -1))
    olb_error(L, "a point is a number, a tensor or a table of them, but this %s %s%s",
              depth ? "one holds" : "is", lua_isnil(L, -1) ? "" : "a ", luaL_typename(L, -1));
  if (depth == DEEPEST_POINT)
    olb_error(L, "a point is nested at most %d deep; does this one contain itself?", DEEPEST_POINT);
  int64_t count;
  const key *keys = push_sorted_keys(L, &count);
  add_entry(L, layout, OLB_TABLE)->children = count;
  for (int64_t i = 0; i < count; i++) {
    if (keys[i].text)
      lua_pushlstring(L, keys[i].text, keys[i].length);
    else
      lua_pushinteger(L, keys[i].number);
    lua_pushvalue(L, -1);
    lua_rawseti(L, key_list, layout->entry_count);
    lua_rawget(L, -3);
    describe(L, layout, key_list, depth + 1);
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
}

const olb_layout *olb_push_layout(lua_State *L, int index) {
  if (lua_isnone(L, index))
    olb_type_error(L, index, "a point (a number, a tensor or a table of them)");
  index = lua_absindex(L, index);
  olb_layout *layout = olb_push_object(L, &layout_class);
  lua_newtable(L);
  lua_pushvalue(L, index);
  describe(L, layout, lua_gettop(L) - 1, 0);
  lua_pop(L, 1);
  lua_setiuservalue(L, -2, 1);
  if (layout->size == 0)
    olb_error(L, "the point is empty: it has no numbers in it");
  if (layout->entries[0].kind == OLB_TABLE)
    olb_remember(L, -1);
  return layout;
}

bool olb_same_layout(lua_State *L, int a, int b) {
  const olb_layout *left = lua_touserdata(L, a), *right = lua_touserdata(L, b);
  b = lua_absindex(L, b);
  lua_getiuservalue(L, a, 1);
  lua_getiuservalue(L, b, 1);
  bool same = left->entry_count == right->entry_count;
  for (int64_t i = 0; same && i < left->entry_count; i++) {
    const olb_entry *p = &left->entries[i], *q = &right->entries[i];
    lua_rawgeti(L, -2, i);
    lua_rawgeti(L, -2, i);
    same = lua_rawequal(L, -1, -2) && p->kind == q->kind && p->dtype == q->dtype &&
           p->children == q->children && ol_shape_equal(&p->window.shape, &q->window.shape);
    lua_pop(L, 2);
  }
  lua_pop(L, 2);
  return same;
}
