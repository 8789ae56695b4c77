/* File names as arguments. */
#pragma once

#include "bind/context.h"

#include <string.h>

static inline const char *olb_check_path(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TSTRING)
    olb_type_error(L, index, "a file name");
  const char *path = lua_tostring(L, index);
  if (!*path || strlen(path) != lua_rawlen(L, index))
    olb_error(L, "a file name cannot be empty or hold a zero byte");
  return path;
}
