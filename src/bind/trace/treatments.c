#include "bind/trace/treatments.h"

#include "bind/module.h"
#include "bind/tracer.h"

#include <string.h>

static const char treatments_key;

olb_treatment olb_push_treatment(lua_State *L, lua_CFunction function) {
  olb_push_registry_table(L, &treatments_key, NULL);
  lua_pushcfunction(L, function);
  lua_rawget(L, -2);
  lua_remove(L, -2);
  return (olb_treatment)lua_tointeger(L, -1);
}

/* Takes the treatment from the top of the stack. */
static void set_treatment(lua_State *L, lua_CFunction function) {
  olb_push_registry_table(L, &treatments_key, NULL);
  lua_pushcfunction(L, function);
  lua_rotate(L, -3, 2);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

void olb_mark_untraceable(lua_State *L, lua_CFunction function, const char *name) {
  olb_mark_pure(L, function);
  lua_pushstring(L, name);
  set_treatment(L, function);
}

/* Marks the functions with these names, separated by spaces, in the table on top of the stack. */
static void mark(lua_State *L, const char *names, olb_purity purity, olb_treatment how) {
  while (*names && lua_istable(L, -1)) {
    size_t length = strcspn(names, " ");
    lua_pushlstring(L, names, length);
    lua_rawget(L, -2);
    lua_CFunction function = lua_tocfunction(L, -1);
    lua_pop(L, 1);
    if (function && purity == OLB_PURE)
      olb_mark_pure(L, function);
    if (function && how != OLB_UNTREATED) {
      lua_pushinteger(L, how);
      set_treatment(L, function);
    }
    names += length + (names[length] == ' ');
  }
}

static void mark_standard_library(lua_State *L) {
  static const struct {
    const char *library, *names;
    olb_purity purity;
    olb_treatment how;
  } rows[] = {
      {"_G", "assert error ipairs next pairs rawlen select setmetatable tostring", OLB_PURE},
      {"_G", "type getmetatable", OLB_PURE, OLB_ASKS_TYPE},
      {"_G", "tonumber", OLB_PURE, OLB_CONVERTS},
      {"_G", "rawequal", OLB_PURE, OLB_COMPARES},
      {"_G", "rawget rawset", OLB_PURE, OLB_TAKES_KEY},
      {"_G", "pcall xpcall", OLB_PURE, OLB_CATCHES},
      {"string", "byte char find gsub len lower match rep reverse sub upper", OLB_PURE},
      {"string", "format", OLB_PURE, OLB_SHOWS},
      {"table", "insert move pack remove sort unpack", OLB_PURE},
      {"table", "concat", OLB_PURE, OLB_SHOWS_LIST},
      {"math", "ult", OLB_PURE},
      {"coroutine", "resume", OLB_HAS_EFFECTS, OLB_RESUMES},
      {"io", "write", OLB_HAS_EFFECTS, OLB_SHOWS},
      {"io", "popen", OLB_HAS_EFFECTS, OLB_RUNS_PROGRAM},
      {"os", "execute", OLB_HAS_EFFECTS, OLB_RUNS_PROGRAM},
      {"_G", "load", OLB_HAS_EFFECTS, OLB_READS},
      {"io", "read lines", OLB_HAS_EFFECTS, OLB_READS},
  };
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  for (int i = 0; i < OL_COUNT(rows); i++) {
    lua_getfield(L, -1, rows[i].library);
    mark(L, rows[i].names, rows[i].purity, rows[i].how);
    lua_pop(L, 1);
  }
  int top = lua_gettop(L) - 1;
  if (luaL_getmetatable(L, LUA_FILEHANDLE) == LUA_TTABLE && lua_getfield(L, -1, "__index")) {
    mark(L, "write", OLB_HAS_EFFECTS, OLB_SHOWS);
    mark(L, "read lines", OLB_HAS_EFFECTS, OLB_READS);
  }
  lua_pushliteral(L, "");
  if (lua_getmetatable(L, -1))
    mark(L, "__add __sub __mul __div __mod __pow __unm __idiv", OLB_PURE, OLB_UNTREATED);
  lua_settop(L, top);
}

/* The C function that `library.name` returns for the value on top of the stack, or NULL. It pops
 * the value. */
static lua_CFunction made_by(lua_State *L, const char *library, const char *name) {
  int argument = lua_gettop(L);
  lua_CFunction made = NULL;
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  if (lua_getfield(L, -1, library) == LUA_TTABLE && lua_getfield(L, -1, name) == LUA_TFUNCTION) {
    lua_pushvalue(L, argument);
    lua_call(L, 1, 1);
    made = lua_tocfunction(L, -1);
  }
  lua_settop(L, argument - 1);
  return made;
}

void olb_open_treatments(lua_State *L) {
  mark_standard_library(L);
  lua_newtable(L);
  lua_CFunction iterator = made_by(L, "_G", "ipairs");
  olb_context_of(L)->engine->ipairs_iterator = iterator;
  if (iterator)
    olb_mark_pure(L, iterator);
  lua_pushcfunction(L, lua_error);
  lua_CFunction wrapped = made_by(L, "coroutine", "wrap");
  if (wrapped) {
    lua_pushinteger(L, OLB_RESUMES);
    set_treatment(L, wrapped);
  }
}
