/* Sums of outer products of short rows. Unlike BLAS it packs nothing, and loads the next rows while
 * it works on these, which matters where the rows are many and come from memory. */
#pragma once

#include "kernels/dispatch.h"

/* Rows have room up to a multiple of this, and both matrices are zero beyond `side`. */
enum { OL_GRAM_BLOCK = 16 };

/* gram += sign S'S, in at least its lower triangle. S is `count` by `side`, and both matrices have
 * `stride` elements from one row to the next. */
typedef struct {
  int64_t count, side, stride;
  const void *rows;
  double sign;
  void *gram;
  const char *next, *next_end; /* memory that is needed next */
} ol_gram_update;

typedef struct {
  void (*add)(const ol_gram_update *update);
} ol_gram_table;

OL_REAL_KERNELS(ol_gram_table, ol_gram_kernels)
