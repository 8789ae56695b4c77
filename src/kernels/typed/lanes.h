/* One vector register as a value, for loops that keep several sums going at once. */
#pragma once

#include "kernels/typed/variant.h"

#include <string.h>

typedef element lanes __attribute__((vector_size(VECTOR_BYTES)));

static inline lanes load_lanes(const element *from) {
  lanes value;
  memcpy(&value, from, sizeof value);
  return value;
}

static inline void store_lanes(element *to, lanes value) { memcpy(to, &value, sizeof value); }

/* sum + a b, in one instruction where there is one. */
static inline lanes multiply_add(lanes a, element b, lanes sum) {
#ifdef __FMA__
  lanes result;
#pragma omp simd
  for (int i = 0; i < LANES; i++)
    result[i] = fma(a[i], b, sum[i]);
  return result;
#else
  return sum + a * b;
#endif
}

static inline element sum_lanes(lanes value) {
#pragma GCC unroll 4
  for (int half = LANES / 2; half > 0; half /= 2)
#pragma GCC unroll 8
    for (int i = 0; i < half; i++)
      value[i] += value[i + half];
  return value[0];
}
