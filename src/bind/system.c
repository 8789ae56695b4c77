/* The clock, the thread count and what this build is. */
#include "bind/module.h"
#include "core/clock.h"
#include "core/threads.h"
#include "kernels/dispatch.h"

#include <inttypes.h>

static int l_clock(lua_State *L) {
  lua_pushnumber(L, ol_clock());
  return 1;
}

static int l_threads(lua_State *L) {
  if (!lua_isnoneornil(L, 1)) {
    int64_t count = olb_check_integer(L, 1, "the thread count");
    if (count < 1 || count > OL_MAX_THREADS)
      olb_error(L, "the thread count must be from 1 to %d, got %" PRId64, OL_MAX_THREADS, count);
    ol_set_threads((int)count);
  }
  lua_pushinteger(L, ol_threads());
  return 1;
}

/* internal.memory(): the bytes that the core holds, and how many blocks it has ever allocated. */
static int l_memory(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)ol_memory_in_use());
  lua_pushinteger(L, (lua_Integer)ol_allocation_count());
  return 2;
}

void olb_open_system(lua_State *L) {
  static const luaL_Reg internal[] = {{"memory", l_memory}, {0}};
  olb_add_functions(L, "internal", internal, OLB_HAS_EFFECTS);
  static const luaL_Reg functions[] = {{"clock", l_clock}, {"threads", l_threads}, {0}};
  olb_add_functions(L, NULL, functions, OLB_HAS_EFFECTS);
  lua_pushliteral(L, OPTLUA_VERSION);
  lua_setfield(L, -2, "version");
  lua_pushstring(L, ol_isa_names[ol_active_isa]);
  lua_setfield(L, -2, "instruction_set");
}
