/* The REPL's line editor, on libedit. */
#pragma once

#include <lua.h>

/* open_editor(complete [, history_path]) returns an editor. editor:read(prompt) returns a line,
 * false after Ctrl-C, or nil at the end of the input. Tab calls complete(text before the cursor),
 * which returns the text to insert and, optionally, a listing to show. */
int cli_open_editor(lua_State *L);
