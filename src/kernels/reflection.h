/* The inner loop of the reduction to tridiagonal form. */
#pragma once

#include "kernels/dispatch.h"

/* Rows are swept a few at a time. Their length is a multiple of the padding. */
enum { OL_SWEEP_ROWS = 4, OL_SWEEP_PADDING = 16 };

/* A -= v w' + w v', and then y += A u, in one pass over a symmetric A. Row i holds its entries from
 * the start of the padded block that has its diagonal. */
typedef struct {
  int64_t size; /* of A and of each vector, with padding */
  void *a;
  const void *v, *w, *u;
} ol_sweep;

typedef struct {
  /* The part of that which falls to the rows from `top`, a multiple of OL_SWEEP_ROWS. */
  void (*sweep_rows)(const ol_sweep *sweep, int64_t top, void *y);
} ol_reflection_table;

OL_REAL_KERNELS(ol_reflection_table, ol_reflection_kernels)
