#include "bind/module.h"

#include "bind/box.h"

#include <cblas.h>

static const char pure_key;

void olb_mark_pure(lua_State *L, lua_CFunction function) {
  olb_push_registry_table(L, &pure_key, NULL);
  lua_pushcfunction(L, function);
  lua_pushboolean(L, true);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

void olb_mark_all_pure(lua_State *L, const luaL_Reg *functions) {
  for (const luaL_Reg *entry = functions; entry->name; entry++)
    olb_mark_pure(L, entry->func);
}

bool olb_is_pure(lua_State *L, lua_CFunction function) {
  olb_push_registry_table(L, &pure_key, NULL);
  lua_pushcfunction(L, function);
  bool pure = lua_rawget(L, -2) != LUA_TNIL;
  lua_pop(L, 2);
  return pure;
}

void olb_add_functions(lua_State *L, const char *section, const luaL_Reg *functions,
                       olb_purity purity) {
  if (section)
    luaL_getsubtable(L, -1, section);
  luaL_setfuncs(L, functions, 0);
  if (section)
    lua_pop(L, 1);
  if (purity == OLB_PURE)
    olb_mark_all_pure(L, functions);
}

void olb_push_library(lua_State *L, const char *module, const char *member) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  if (lua_getfield(L, -1, module) != LUA_TTABLE) {
    lua_pop(L, 1);
    lua_getglobal(L, "require");
    lua_pushstring(L, module);
    lua_call(L, 1, 1);
  }
  lua_getfield(L, -1, member);
  lua_replace(L, -3);
  lua_pop(L, 1);
}

int luaopen_optlua_core(lua_State *L) {
  luaL_checkversion(L);
  openblas_set_num_threads(1); /* see core/threads.h */
  lua_newtable(L);
#define OLB_PART(name) name(L);
#include "bind/parts.def"
#undef OLB_PART
  return 1;
}
