/* Ctrl-C during a call that may run long in C. */
#pragma once

#include "bind/context.h"
#include "core/interrupt.h"

/* Ends the watch for Ctrl-C, if ol_interrupt_watch began one, and raises a failure. */
void olb_check_watched(lua_State *L, bool watching, ol_status status, const ol_error *err);

/* Makes the call under a watch, and raises its failure. */
#define OLB_CHECK_LONG(L, call, err)                                                               \
  do {                                                                                             \
    bool watching = ol_interrupt_watch(false);                                                     \
    olb_check_watched(L, watching, call, err);                                                     \
  } while (0)
