#include "kernels/typed/lanes.h"
#include "kernels/vector_kernels.h"

/* Defines the sum of term(a[i], b[i]). Four sums at once hide the latency of an addition. */
#define SUM_OF(name, term)                                                                         \
  static double name(int64_t n, const void *first, const void *second) {                           \
    const element *a = first, *b = second;                                                         \
    lanes sums[4] = {{0}};                                                                         \
    int64_t i = 0;                                                                                 \
    for (; i + 4 * (int64_t)LANES <= n; i += 4 * (int64_t)LANES) {                                 \
      _Pragma("GCC unroll 4") for (int64_t k = 0; k < 4; k++) sums[k] +=                           \
          term(load_lanes(a + i + k * LANES), load_lanes(b + i + k * LANES));                      \
    }                                                                                              \
    for (; i + LANES <= n; i += LANES)                                                             \
      sums[0] += term(load_lanes(a + i), load_lanes(b + i));                                       \
    element rest = 0;                                                                              \
    for (; i < n; i++)                                                                             \
      rest += term(a[i], b[i]);                                                                    \
    return sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3])) + rest;                            \
  }

#define PRODUCT(a, b) ((a) * (b))
#define SQUARED_DIFFERENCE(a, b) (((a) - (b)) * ((a) - (b)))
#define DIFFERENCE(a, b) ((a) - (b))

SUM_OF(dot, PRODUCT)
SUM_OF(squared_distance, SQUARED_DIFFERENCE)
SUM_OF(sum_of_differences, DIFFERENCE)

static double zero_if_finite(int64_t n, const void *a, const void *unused) {
  (void)unused;
  return sum_of_differences(n, a, a);
}

static double max_abs(int64_t n, const void *vector, const void *unused) {
  (void)unused;
  const element *a = vector;
  element largest = 0;
#pragma omp simd reduction(max : largest)
  for (int64_t i = 0; i < n; i++)
    largest = fabs(a[i]) > largest ? fabs(a[i]) : largest;
  return largest;
}

static void combine(int64_t n, double alpha, const void *first, double beta, const void *second,
                    void *result) {
  const element *a = first, *b = second;
  element *out = result;
#pragma omp simd
  for (int64_t i = 0; i < n; i++)
    out[i] = (element)alpha * a[i] + (element)beta * b[i];
}

static void scale(int64_t n, double alpha, const void *vector, void *result) {
  const element *a = vector;
  element *out = result;
#pragma omp simd
  for (int64_t i = 0; i < n; i++)
    out[i] = (element)alpha * a[i];
}

const ol_vector_table OL_VARIANT(ol_vector_kernels) = {
    .dot = dot,
    .squared_distance = squared_distance,
    .max_abs = max_abs,
    .zero_if_finite = zero_if_finite,
    .combine = combine,
    .scale = scale,
};
