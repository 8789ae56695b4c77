#include "bind/interrupt.h"

static int do_nothing(lua_State *L) {
  (void)L;
  return 0;
}

void olb_check_watched(lua_State *L, bool watching, ol_status status, const ol_error *err) {
  if (watching)
    ol_interrupt_unwatch();
  if (status == OL_INTERRUPTED) {
    /* A Lua host has set a hook by now, which raises its usual error on this call. */
    lua_pushcfunction(L, do_nothing);
    lua_call(L, 0, 0);
  }
  olb_check(L, status, err);
}
