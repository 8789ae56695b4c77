/* Kernels along the middle dimension of a dense [outer, length, inner] array. */
#pragma once

#include "kernels/dispatch.h"

typedef void ol_along_kernel(int64_t outer, int64_t length, int64_t inner, const void *in,
                             void *out);

typedef struct {
  /* These give [outer, inner]. All but `sum` need a length above 0. NaN is the extreme. */
  ol_along_kernel *sum, *max, *min;
  ol_along_kernel *argmax, *argmin; /* the first such position, from 1, as int64 */
  ol_along_kernel *cumsum;
} ol_reduce_table;

OL_ANY_KERNELS(ol_reduce_table, ol_reduce_kernels)
