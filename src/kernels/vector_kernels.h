/* The loops behind vector.h, on one thread and for either floating type. */
#pragma once

#include "kernels/dispatch.h"

/* Reductions of one vector ignore `b`. */
typedef double ol_vector_reduction(int64_t n, const void *a, const void *b);

typedef struct {
  ol_vector_reduction *dot, *squared_distance, *max_abs;
  ol_vector_reduction *zero_if_finite; /* NaN otherwise */
  void (*combine)(int64_t n, double alpha, const void *a, double beta, const void *b, void *out);
  void (*scale)(int64_t n, double alpha, const void *a, void *out);
} ol_vector_table;

OL_REAL_KERNELS(ol_vector_table, ol_vector_kernels)
