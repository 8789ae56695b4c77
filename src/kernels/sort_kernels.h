/* The loops behind sort.h, on one thread. They work on keys: signed integers of the elements' size
 * and in their order. */
#pragma once

#include "kernels/dispatch.h"

/* Keys that are still to be sorted. A quicksort moves them back and forth between two arrays. */
typedef struct {
  int64_t count;
  void *keys, *spare;
  void *out;         /* for the sorted elements: one of the two above */
  int64_t low, high; /* bounds on the keys */
  int depth;         /* how often they have been divided */
} ol_unsorted;

static inline ol_unsorted ol_all_unsorted(int64_t count, void *keys, void *out, size_t size) {
  int64_t high = size == sizeof(int32_t) ? INT32_MAX : INT64_MAX;
  return (ol_unsorted){count, keys, out, out, -high - 1, high};
}

typedef struct {
  /* The two may be one array. */
  void (*encode)(int64_t count, const void *elements, void *keys);
  /* Leaves the lesser keys in `part`, and gives the others. */
  ol_unsorted (*divide)(ol_unsorted *part);
  void (*finish)(ol_unsorted part);
  /* Finishes `lines` consecutive runs of `length`. */
  void (*finish_lines)(int64_t lines, int64_t length, void *keys, void *out);
} ol_sort_table;

OL_ANY_KERNELS(ol_sort_table, ol_sort_kernels)
