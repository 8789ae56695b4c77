#include "cli/paths.h"

#include <errno.h>
#include <lauxlib.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Relative to the executable's folder. */
static const struct {
  const char *lua, *compiled;
} layouts[] = {
    {"lua", "lib"},                         /* the build tree */
    {"../share/lua/5.4", "../lib/lua/5.4"}, /* an installation */
};

void cli_push_executable(lua_State *L) {
  char path[PATH_MAX];
  if (!realpath("/proc/self/exe", path))
    luaL_error(L, "cannot find the executable: %s", strerror(errno));
  lua_pushstring(L, path);
}

/* `pattern` is a search path in which "@" stands for the folder. */
static void prepend(lua_State *L, const char *field, const char *pattern, const char *folder) {
  lua_getglobal(L, "package");
  luaL_gsub(L, pattern, "@", folder);
  lua_getfield(L, -2, field);
  lua_concat(L, 2);
  lua_setfield(L, -2, field);
  lua_pop(L, 1);
}

void cli_add_search_paths(lua_State *L) {
  int top = lua_gettop(L);
  cli_push_executable(L);
  const char *executable = lua_tostring(L, -1);
  const char *home = lua_pushlstring(L, executable, strrchr(executable, '/') - executable);
  for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
    char folder[PATH_MAX];
    if (!realpath(lua_pushfstring(L, "%s/%s", home, layouts[i].lua), folder) ||
        access(lua_pushfstring(L, "%s/optlua/init.lua", folder), R_OK) != 0)
      continue;
    prepend(L, "path", "@/?.lua;@/?/init.lua;", folder);
    prepend(L, "cpath", "@/?.so;", lua_pushfstring(L, "%s/%s", home, layouts[i].compiled));
    break;
  }
  lua_settop(L, top);
}
