/* Passes over a set of long vectors, such as the pairs of L-BFGS, that read each of them once. */
#pragma once

#include "kernels/dispatch.h"

/* Both work on entries first .. last - 1. `count` is even. */
typedef struct {
  /* Adds vectors[k] . a to with_a[k], and vectors[k] . b to with_b[k]. */
  void (*dots)(int64_t first, int64_t last, int64_t count, const void *const *vectors,
               const void *a, const void *b, double *with_a, double *with_b);
  /* out = weight a + the sum of weights[k] vectors[k] */
  void (*mix)(int64_t first, int64_t last, int64_t count, const void *const *vectors,
              const double *weights, double weight, const void *a, void *out);
} ol_basis_table;

OL_REAL_KERNELS(ol_basis_table, ol_basis_kernels)
