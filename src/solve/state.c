#include "solve/state.h"

#include <string.h>

static void add_entry(ol_state *state, ol_state_entry entry) {
  ol_state_entry *added = ol_pool_take_raw(state->pool, 1, sizeof *added);
  if (!added)
    return;
  *added = entry;
  added->scope = state->scope;
  added->may_be_absent = state->may_be_absent;
  added->next = state->first;
  state->first = added;
}

void ol_state_take(ol_state *state, const char *name, ol_dtype dtype, int64_t count, void *slot) {
  void *items = ol_pool_take(state->pool, count, ol_dtype_size(dtype));
  memcpy(slot, &items, sizeof items);
  add_entry(state, (ol_state_entry){.name = name, .dtype = dtype, .count = count, .slot = slot});
}

void ol_state_keep(ol_state *state, const char *name, ol_dtype dtype, int64_t count, void *data) {
  add_entry(state, (ol_state_entry){.name = name, .dtype = dtype, .count = count, .data = data});
}

void *ol_state_data(const ol_state_entry *entry) {
  void *data = entry->data;
  if (entry->slot)
    memcpy(&data, entry->slot, sizeof data);
  return data;
}
