/* A symmetric matrix as Q T Q', with T tridiagonal and Q a product of reflections. */
#pragma once

#include "core/memory.h"

/* It starts as {0}. */
typedef struct {
  int64_t size;
  double *diagonal, *beside; /* of T */
  double *reflectors, *weights;
  double *block;
} ol_tridiagonal;

/* `a` is finite and symmetric. Memory is kept for the next reduction. */
ol_status ol_tridiagonalize(int64_t n, const double *a, ol_tridiagonal *out, ol_error *err);
void ol_tridiagonal_free(ol_tridiagonal *t);

/* Overwrites v with Q v, or with Q' v. */
void ol_tridiagonal_rotate(const ol_tridiagonal *t, bool transposed, double *v);
