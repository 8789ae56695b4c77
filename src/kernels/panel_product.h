/* Matrix products whose right factor is small enough to stay in the cache, as a network's layer is.
 * BLAS would first copy both factors into its own order, which at that size is up to a third of the
 * time.
 */
#pragma once

#include "kernels/dispatch.h"

#include <stdbool.h>

/* C = A B, or C += that, where A is m by k with element (i, j) at i * down + j * across. B and C
 * are stored by rows. */
typedef struct {
  int64_t m, n, k;
  const void *a;
  int64_t down, across;
  const void *b;
  int64_t ldb;
  void *c;
  int64_t ldc;
  bool accumulate;
} ol_panel_product;

typedef struct {
  int64_t lanes; /* elements in a vector; 0 where the build is no match for BLAS */
  void (*multiply)(const ol_panel_product *p);
} ol_panel_table;

OL_REAL_KERNELS(ol_panel_table, ol_panel_kernels)
