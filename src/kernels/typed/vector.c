#include "kernels/typed/part.h"
#include "kernels/vector_kernels.h"

typedef lanes term_of(lanes a, lanes b);

INLINE lanes product(lanes a, lanes b) { return a * b; }
INLINE lanes difference(lanes a, lanes b) { return a - b; }
INLINE lanes squared_difference(lanes a, lanes b) { return (a - b) * (a - b); }

/* The term of two zeros is 0. Four sums at once hide the latency of an addition. */
INLINE double sum_of(term_of *term, int64_t n, const void *a, const void *b) {
  const int64_t bytes = n * (int64_t)sizeof(element), whole = bytes & -VECTOR_BYTES;
  const int64_t stride = 4L * VECTOR_BYTES, fours = bytes & -stride;
  const lane_part rest = first_bytes(bytes - whole);
  lanes sums[4] = {{0}};
  int64_t at = 0;
  for (; at != fours; at += stride) {
    KEEP_AS_IS(at);
#pragma GCC unroll 4
    for (int64_t k = 0; k < 4; k++)
      sums[k] +=
          term(read_at(a, at + k * VECTOR_BYTES, NULL), read_at(b, at + k * VECTOR_BYTES, NULL));
  }
  for (; at != whole; at += VECTOR_BYTES) {
    KEEP_AS_IS(at);
    sums[0] += term(read_at(a, at, NULL), read_at(b, at, NULL));
  }
  if (whole != bytes)
    sums[3] += term(read_at(a, at, &rest), read_at(b, at, &rest));
  return sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static double dot(int64_t n, const void *a, const void *b) { return sum_of(product, n, a, b); }

static double squared_distance(int64_t n, const void *a, const void *b) {
  return sum_of(squared_difference, n, a, b);
}

static double zero_if_finite(int64_t n, const void *a, const void *unused) {
  (void)unused;
  return sum_of(difference, n, a, a);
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
