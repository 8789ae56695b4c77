/* A record of all the state that a function can reach: upvalues, tables, metatables and the
 * versions of tensors. While it is unchanged, a function without effects does what it did. */
#pragma once

#include "bind/context.h"

typedef struct {
  struct olb_watch *watches;
  struct olb_print *prints;
  int64_t watch_count, print_count;
  bool too_large; /* it is incomplete, and shows nothing */
  bool compares;  /* some function in reach may apply `==` to a number */
} olb_snapshot;

/* Pushes the snapshot of what `count` stack slots from `first` reach. It keeps all that alive. */
const olb_snapshot *olb_push_snapshot(lua_State *L, int first, int count);

/* Whether the snapshot at `index` still holds. If not, and `what` is given, it names a change. */
bool olb_snapshot_holds(lua_State *L, int index, char *what, size_t room);
