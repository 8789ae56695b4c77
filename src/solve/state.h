/* The list of all that a run or an optimizer must save in order to go on, bit for bit. */
#pragma once

#include "core/memory.h"
#include "core/tensor.h"

typedef struct ol_state_entry {
  const char *scope, *name; /* saved as scope.name */
  ol_dtype dtype;
  int64_t count;
  void *data;         /* where the items are, or, */
  void *slot;         /* if not NULL, where a pointer to them is */
  bool may_be_absent; /* from a checkpoint of an earlier release; it is then restored as zeros */
  struct ol_state_entry *next;
} ol_state_entry;

/* Entries and their memory come from `pool`, whose check reports a failure. */
typedef struct {
  ol_pool *pool;
  const char *scope; /* these two are for the entries to come */
  bool may_be_absent;
  ol_state_entry *first;
} ol_state;

/* As ol_run_state and ol_run_keep in method.h. */
void ol_state_take(ol_state *state, const char *name, ol_dtype dtype, int64_t count, void *slot);
void ol_state_keep(ol_state *state, const char *name, ol_dtype dtype, int64_t count, void *data);

void *ol_state_data(const ol_state_entry *entry);
