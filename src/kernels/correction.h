/* The step of a variance-reduced method, in one pass over memory. */
#pragma once

#include "kernels/dispatch.h"

/* estimate = (fresh - stale) + base + l2 x, and next = x - lr estimate. */
typedef struct {
  const void *fresh, *stale, *base, *x;
  void *estimate, *next;
  double lr;
} ol_correction;

typedef struct {
  void (*apply)(const ol_correction *step, double l2, int64_t first, int64_t last);
} ol_correction_table;

OL_REAL_KERNELS(ol_correction_table, ol_correction_kernels)
