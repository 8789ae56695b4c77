/* Memory that Lua's collector owns, so that a binding may raise at any point without a leak. */
#pragma once

#include "bind/context.h"

/* A kind of userdata. Its address is its identity, so declare it static const. */
typedef struct {
  const char *name; /* as errors call it: "solver" */
  size_t size;
  int user_values;
  void (*release)(void *self); /* gets zeroed memory too; may be NULL */
  const luaL_Reg *metamethods; /* may be NULL */
  const luaL_Reg *methods;     /* may be NULL; an __index metamethod has them as upvalue 1 */
} olb_class;

/* Pushes a zeroed object. */
void *olb_push_object(lua_State *L, const olb_class *class);
/* NULL if the value is something else. */
void *olb_test_object(lua_State *L, int index, const olb_class *class);
void *olb_check_object(lua_State *L, int index, const olb_class *class);
void olb_push_metatable(lua_State *L, const olb_class *class);

/* Pushes an empty pool that lives as long as the value does. */
ol_pool *olb_push_pool(lua_State *L);
/* Zeroed room for `count` items from a pool that Lua owns. */
void *olb_take(lua_State *L, ol_pool *pool, int64_t count, size_t size);

static inline double *olb_take_doubles(lua_State *L, ol_pool *pool, int64_t count) {
  return olb_take(L, pool, count, sizeof(double));
}

/* Lets a callback get from its C pointer to the userdata, and so to its user values. This does not
 * keep the userdata alive. */
void olb_remember(lua_State *L, int index);
void olb_remember_as(lua_State *L, int index, const void *object);
void olb_recall(lua_State *L, const void *object);

/* Pushes the registry's table for `key`, made on first use with the weakness `mode`, or NULL. */
void olb_push_registry_table(lua_State *L, const void *key, const char *mode);
