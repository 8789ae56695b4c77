#include "kernels/basis_kernels.h"
#include "kernels/typed/lanes.h"

/* `width` vectors at once: several streams keep the memory busy, and several sums the adders. */
__attribute__((always_inline)) static inline void
dots_of_some(int width, int64_t first, int64_t last, const void *const *vectors, const element *a,
             const element *b, double *with_a, double *with_b) {
  lanes sums_a[4] = {{0}}, sums_b[4] = {{0}};
  int64_t i = first;
  for (; i + LANES <= last; i += LANES)
#pragma GCC unroll 4
    for (int k = 0; k < width; k++) {
      lanes v = load_lanes((const element *)vectors[k] + i);
      sums_a[k] += v * load_lanes(a + i);
      sums_b[k] += v * load_lanes(b + i);
    }
#pragma GCC unroll 4
  for (int k = 0; k < width; k++) {
    const element *v = vectors[k];
    element sum_a = sum_lanes(sums_a[k]), sum_b = sum_lanes(sums_b[k]);
    for (int64_t j = i; j < last; j++) {
      sum_a += v[j] * a[j];
      sum_b += v[j] * b[j];
    }
    with_a[k] += sum_a;
    with_b[k] += sum_b;
  }
}

static void dots(int64_t first, int64_t last, int64_t count, const void *const *vectors,
                 const void *a, const void *b, double *with_a, double *with_b) {
  int64_t k = 0;
  for (; k + 4 <= count; k += 4)
    dots_of_some(4, first, last, vectors + k, a, b, with_a + k, with_b + k);
  if (k < count)
    dots_of_some(2, first, last, vectors + k, a, b, with_a + k, with_b + k);
}

__attribute__((always_inline)) static inline void add_some(int width, int64_t first, int64_t last,
                                                           const void *const *vectors,
                                                           const double *weights, element *out) {
  const element *v[4];
  element w[4];
#pragma GCC unroll 4
  for (int k = 0; k < width; k++) {
    v[k] = vectors[k];
    w[k] = (element)weights[k];
  }
#pragma omp simd
  for (int64_t i = first; i < last; i++) {
    element sum = w[0] * v[0][i] + w[1] * v[1][i];
    out[i] += width == 4 ? sum + (w[2] * v[2][i] + w[3] * v[3][i]) : sum;
  }
}

static void mix(int64_t first, int64_t last, int64_t count, const void *const *vectors,
                const double *weights, double weight, const void *start, void *result) {
  const element *a = start;
  element *out = result;
#pragma omp simd
  for (int64_t i = first; i < last; i++)
    out[i] = (element)weight * a[i];
  int64_t k = 0;
  for (; k + 4 <= count; k += 4)
    add_some(4, first, last, vectors + k, weights + k, out);
  if (k < count)
    add_some(2, first, last, vectors + k, weights + k, out);
}

const ol_basis_table OL_VARIANT(ol_basis_kernels) = {.dots = dots, .mix = mix};
