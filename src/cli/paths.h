/* Where the executable finds its own modules. */
#pragma once

#include <lua.h>

/* Puts the folders that belong to this executable first in package.path and package.cpath. They
 * are found from the executable's own place, so a build tree or an installation can be moved. */
void cli_add_search_paths(lua_State *L);

/* Pushes the executable's absolute path. */
void cli_push_executable(lua_State *L);
