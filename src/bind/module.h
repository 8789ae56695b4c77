/* The C module `optlua.core`, and the parts that fill it. */
#pragma once

#include "bind/context.h"

/* An objective that calls only pure C functions may be replayed. A pure function gives the same
 * result for the same arguments, and changes nothing but tables and tensors that it is given. */
typedef enum { OLB_HAS_EFFECTS, OLB_PURE } olb_purity;

/* Adds functions to the module, which is on top of the stack, or to its table `section`. The
 * section "internal" is for optlua's own Lua. */
void olb_add_functions(lua_State *L, const char *section, const luaL_Reg *functions,
                       olb_purity purity);

/* Pushes a member of a module of optlua's own Lua. */
void olb_push_library(lua_State *L, const char *module, const char *member);

void olb_mark_pure(lua_State *L, lua_CFunction function);
void olb_mark_all_pure(lua_State *L, const luaL_Reg *functions);
bool olb_is_pure(lua_State *L, lua_CFunction function);

/* Each part has the module on top of the stack, and leaves it there. */
#define OLB_PART(name) void name(lua_State *L);
#include "bind/parts.def"
#undef OLB_PART

__attribute__((visibility("default"))) int luaopen_optlua_core(lua_State *L);
