/* The step of a variance-reduced method, in one pass over memory. */
#pragma once

#include "kernels/dispatch.h"

/* estimate = share (fresh - stale) + base + l2 x, and next = x - lr estimate. */
typedef struct {
  int64_t count;
  const void *fresh, *stale, *base, *x;
  void *estimate, *next;
  double share, l2, lr;
} ol_correction;

typedef struct {
  void (*apply)(const ol_correction *step);
} ol_correction_table;

OL_REAL_KERNELS(ol_correction_table, ol_correction_kernels)
