/* A call hook that sees what a recording calls. Any C function not known to be pure is an effect.
 */
#pragma once

#include "bind/trace/tracer.h"

/* The user's own hook goes on running, and is put back afterwards. With `equality`, it also
 * watches each `==` (equality.h), unless the user's hook counts instructions. */
void olb_watch_calls(lua_State *L, olb_tracer *tracer, bool equality);
/* It does nothing for a tracer that is not watching, and never raises. */
void olb_stop_watching(lua_State *L, olb_tracer *tracer);

/* Makes it an error to give a traced number to this function of `math`, as Lua had it. */
void olb_mark_untraceable(lua_State *L, lua_CFunction function, const char *name);
