#include "bind/box.h"

#include <string.h>

static const char remembered_key;

/* An object ends with its class's address, which is quicker to test than its metatable. */
static size_t tag_offset(const olb_class *class) { return (class->size + 7) & ~(size_t)7; }

static int release_object(lua_State *L) {
  const olb_class *class = lua_touserdata(L, lua_upvalueindex(1));
  void *object = olb_test_object(L, 1, class);
  if (!object)
    return 0;
  class->release(object);
  /* Another finalizer may still hold the value: from now on it is of no class. */
  *(const void **)((char *)object + tag_offset(class)) = NULL;
  return 0;
}

void olb_push_metatable(lua_State *L, const olb_class *class) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, class) == LUA_TTABLE)
    return;
  lua_pop(L, 1);
  lua_newtable(L);
  lua_pushstring(L, class->name);
  lua_setfield(L, -2, "__name");
  if (class->release) {
    lua_pushlightuserdata(L, (void *)class);
    lua_pushcclosure(L, release_object, 1);
    lua_setfield(L, -2, "__gc");
  }
  lua_newtable(L);
  if (class->methods) {
    luaL_setfuncs(L, class->methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -3, "__index");
  }
  if (class->metamethods)
    luaL_setfuncs(L, class->metamethods, 1);
  else
    lua_pop(L, 1);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, class);
}

void *olb_push_object(lua_State *L, const olb_class *class) {
  if (class->release)
    olb_collect_if_due(L, olb_context_of(L));
  char *object = lua_newuserdatauv(L, tag_offset(class) + sizeof(void *), class->user_values);
  memset(object, 0, class->size);
  *(const void **)(object + tag_offset(class)) = class;
  olb_push_metatable(L, class);
  lua_setmetatable(L, -2);
  return object;
}

void *olb_test_object(lua_State *L, int index, const olb_class *class) {
  char *object = lua_touserdata(L, index);
  if (!object || lua_rawlen(L, index) != tag_offset(class) + sizeof(void *))
    return NULL;
  return *(const void **)(object + tag_offset(class)) == class ? object : NULL;
}

void *olb_check_object(lua_State *L, int index, const olb_class *class) {
  void *object = olb_test_object(L, index, class);
  if (!object) {
    char expected[64];
    snprintf(expected, sizeof expected, "%s %s", strchr("aeiou", class->name[0]) ? "an" : "a",
             class->name);
    olb_type_error(L, index, expected);
  }
  return object;
}

static void release_pool(void *pool) { ol_pool_free(pool); }

ol_pool *olb_push_pool(lua_State *L) {
  static const olb_class class = {.name = "pool", .size = sizeof(ol_pool), .release = release_pool};
  return olb_push_object(L, &class);
}

void *olb_take(lua_State *L, ol_pool *pool, int64_t count, size_t size) {
  void *block = ol_pool_take(pool, count, size);
  ol_error err;
  olb_check(L, ol_pool_check(pool, &err), &err);
  return block;
}

void olb_push_registry_table(lua_State *L, const void *key, const char *mode) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, key) == LUA_TTABLE)
    return;
  lua_pop(L, 1);
  lua_newtable(L);
  if (mode) {
    lua_createtable(L, 0, 1);
    lua_pushstring(L, mode);
    lua_setfield(L, -2, "__mode");
    lua_setmetatable(L, -2);
  }
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, key);
}

void olb_remember(lua_State *L, int index) { olb_remember_as(L, index, lua_touserdata(L, index)); }

void olb_remember_as(lua_State *L, int index, const void *object) {
  index = lua_absindex(L, index);
  olb_push_registry_table(L, &remembered_key, "v");
  lua_pushvalue(L, index);
  lua_rawsetp(L, -2, object);
  lua_pop(L, 1);
}

void olb_recall(lua_State *L, const void *object) {
  olb_push_registry_table(L, &remembered_key, "v");
  if (lua_rawgetp(L, -1, object) == LUA_TNIL)
    olb_error(L, "this object is being collected and can no longer be used");
  lua_remove(L, -2);
}
