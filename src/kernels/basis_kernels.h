/* Passes over a set of long vectors, such as the pairs of L-BFGS, that read each of them once. The
 * set is stored in the table's type, and all arithmetic is in doubles. */
#pragma once

#include "kernels/dispatch.h"

/* Each works on entries first .. last - 1. `count` is even. */
typedef struct {
  /* vector = scale (a - b) */
  void (*store_difference)(int64_t first, int64_t last, double scale, const double *a,
                           const double *b, void *vector);
  /* Adds vectors[k] . a to with_a[k], and its product with the last of them to with_last[k]. */
  void (*dots)(int64_t first, int64_t last, int64_t count, void *const *vectors, const double *a,
               double *with_a, double *with_last);
  /* out = weight a + the sum of weights[k] vectors[k] */
  void (*mix)(int64_t first, int64_t last, int64_t count, void *const *vectors,
              const double *weights, double weight, const double *a, double *out);
} ol_basis_table;

OL_REAL_KERNELS(ol_basis_table, ol_basis_kernels)
