/* What optlua.cli needs from the process and cannot do in Lua. */
#pragma once

#include <lua.h>

/* Pushes the table that lua/optlua/cli/init.lua describes as optlua.cli.Host. */
void cli_push_host(lua_State *L);
