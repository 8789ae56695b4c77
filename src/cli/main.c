#include "bind/module.h"

#include <lualib.h>

int main(int argc, char **argv) {
  if (argc < 2)
    return 2;
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  luaL_requiref(L, "optlua.core", luaopen_optlua_core, 0);
  lua_getglobal(L, "package");
  lua_getfield(L, -1, "path");
  lua_pushfstring(L, "%s/?.lua;%s/?/init.lua;%s", OPTLUA_LUA_FOLDER, OPTLUA_LUA_FOLDER,
                  lua_tostring(L, -1));
  lua_setfield(L, -3, "path");
  lua_newtable(L);
  for (int i = 0; i < argc; i++) {
    lua_pushstring(L, argv[i]);
    lua_rawseti(L, -2, i - 1);
  }
  lua_setglobal(L, "arg");
  int failed = luaL_dofile(L, argv[1]);
  if (failed)
    fprintf(stderr, "optlua: %s\n", lua_tostring(L, -1));
  lua_close(L);
  return failed;
}
