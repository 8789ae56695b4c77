/* File names as arguments. */
#pragma once

#include "bind/context.h"

const char *olb_check_path(lua_State *L, int index);

/* The file that this process is to read or write for `path`. Under mpirun, every rank but the first
 * writes a private one (lua/optlua/parallel/private.lua). It lives as long as `path` does. */
const char *olb_path_to_read(lua_State *L, const char *path);
const char *olb_path_to_write(lua_State *L, const char *path);

/* internal.redirect_paths(f): f(path, writing) then answers the two above, and keeps its answers.
 */
int olb_redirect_paths(lua_State *L);
