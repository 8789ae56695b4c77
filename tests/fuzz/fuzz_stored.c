/* The libFuzzer target for what optlua stores itself, and reads back partly in Lua. FUZZ_TARGET
 * names a function of stored.lua. The lines of Lua that run count as coverage. */
#include <lua5.4/lauxlib.h>
#include <lua5.4/lualib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#ifndef FUZZ_TARGET /* for the linter */
#define FUZZ_TARGET "packed"
#define FUZZ_ROOT "."
#endif

int luaopen_optlua_core(lua_State *L);

static lua_State *state;
__attribute__((used, section("__libfuzzer_extra_counters"))) static uint8_t line_counts[1 << 12];

static void count_line(lua_State *L, lua_Debug *event) {
  (void)L;
  static unsigned previous;
  line_counts[(previous * 31 + (unsigned)event->currentline) % sizeof line_counts]++;
  previous = (unsigned)event->currentline;
}

static void require_success(int outcome) {
  if (outcome == LUA_OK)
    return;
  fprintf(stderr, "%s\n", luaL_tolstring(state, -1, NULL));
  abort();
}

static void load_target(void) {
  state = luaL_newstate();
  luaL_openlibs(state);
  luaL_requiref(state, "optlua.core", luaopen_optlua_core, false);
  require_success(luaL_loadfile(state, FUZZ_ROOT "/tests/fuzz/stored.lua"));
  lua_pushliteral(state, FUZZ_ROOT);
  require_success(lua_pcall(state, 1, 1, 0));
  lua_getfield(state, -1, FUZZ_TARGET);
  lua_sethook(state, count_line, LUA_MASKLINE, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  if (!state)
    load_target();
  lua_pushvalue(state, -1);
  lua_pushlstring(state, (const char *)bytes, size);
  require_success(lua_pcall(state, 1, 0, 0));
  return 0;
}
