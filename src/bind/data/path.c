#include "bind/data/path.h"

#include <string.h>

static const char REDIRECT[] = "optlua.redirect";

const char *olb_check_path(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TSTRING)
    olb_type_error(L, index, "a file name");
  const char *path = lua_tostring(L, index);
  if (!*path || strlen(path) != lua_rawlen(L, index))
    olb_error(L, "a file name cannot be empty or hold a zero byte");
  return path;
}

static const char *redirect(lua_State *L, const char *path, bool writing) {
  if (lua_getfield(L, LUA_REGISTRYINDEX, REDIRECT) == LUA_TFUNCTION) {
    lua_pushstring(L, path);
    lua_pushboolean(L, writing);
    lua_call(L, 2, 1);
  }
  const char *other = lua_tostring(L, -1);
  lua_pop(L, 1);
  return other ? other : path;
}

const char *olb_path_to_read(lua_State *L, const char *path) { return redirect(L, path, false); }

const char *olb_path_to_write(lua_State *L, const char *path) { return redirect(L, path, true); }

int olb_redirect_paths(lua_State *L) {
  lua_settop(L, 1);
  lua_setfield(L, LUA_REGISTRYINDEX, REDIRECT);
  return 0;
}
