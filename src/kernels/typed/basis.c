#include "kernels/basis_kernels.h"
#include "kernels/typed/variant.h"

static void store_difference(int64_t first, int64_t last, double scale, const double *a,
                             const double *b, void *vector) {
  element *out = vector;
#pragma omp simd
  for (int64_t i = first; i < last; i++)
    out[i] = (element)(scale * (a[i] - b[i]));
}

enum { WIDE_LANES = VECTOR_BYTES / sizeof(double) };
typedef double wide __attribute__((vector_size(VECTOR_BYTES)));

/* A register's worth of doubles, from entries of any floating type. */
#define LOAD_WIDE(to, from)                                                                        \
  wide to;                                                                                         \
  _Pragma("GCC unroll 8") for (int lane = 0; lane < WIDE_LANES; lane++)(to)[lane] = (from)[lane]

static inline double sum_wide(wide value) {
#pragma GCC unroll 4
  for (int half = WIDE_LANES / 2; half > 0; half /= 2)
#pragma GCC unroll 4
    for (int i = 0; i < half; i++)
      value[i] += value[i + half];
  return value[0];
}

/* `width` vectors at once: several streams keep the memory busy, and several sums the adders. */
__attribute__((always_inline)) static inline void dots_of_some(int width, int64_t first,
                                                               int64_t last, void *const *vectors,
                                                               const double *a, const element *b,
                                                               double *with_a, double *with_b) {
  wide sums_a[4] = {{0}}, sums_b[4] = {{0}};
  int64_t i = first;
  for (; i + WIDE_LANES <= last; i += WIDE_LANES) {
    LOAD_WIDE(of_a, a + i);
    LOAD_WIDE(of_b, b + i);
#pragma GCC unroll 4
    for (int k = 0; k < width; k++) {
      LOAD_WIDE(v, (const element *)vectors[k] + i);
      sums_a[k] += v * of_a;
      sums_b[k] += v * of_b;
    }
  }
#pragma GCC unroll 4
  for (int k = 0; k < width; k++) {
    const element *v = vectors[k];
    double sum_a = sum_wide(sums_a[k]), sum_b = sum_wide(sums_b[k]);
    for (int64_t j = i; j < last; j++) {
      sum_a += v[j] * a[j];
      sum_b += (double)v[j] * b[j];
    }
    with_a[k] += sum_a;
    with_b[k] += sum_b;
  }
}

static void dots(int64_t first, int64_t last, int64_t count, void *const *vectors, const double *a,
                 double *with_a, double *with_last) {
  const element *b = vectors[count - 1];
  int64_t k = 0;
  for (; k + 4 <= count; k += 4)
    dots_of_some(4, first, last, vectors + k, a, b, with_a + k, with_last + k);
  if (k < count)
    dots_of_some(2, first, last, vectors + k, a, b, with_a + k, with_last + k);
}

__attribute__((always_inline)) static inline void add_some(int width, int64_t first, int64_t last,
                                                           void *const *vectors,
                                                           const double *weights, double *out) {
  const element *v[4];
  double w[4];
#pragma GCC unroll 4
  for (int k = 0; k < width; k++) {
    v[k] = vectors[k];
    w[k] = weights[k];
  }
#pragma omp simd
  for (int64_t i = first; i < last; i++) {
    double sum = w[0] * v[0][i] + w[1] * v[1][i];
    out[i] += width == 4 ? sum + (w[2] * v[2][i] + w[3] * v[3][i]) : sum;
  }
}

static void mix(int64_t first, int64_t last, int64_t count, void *const *vectors,
                const double *weights, double weight, const double *a, double *out) {
#pragma omp simd
  for (int64_t i = first; i < last; i++)
    out[i] = weight * a[i];
  int64_t k = 0;
  for (; k + 4 <= count; k += 4)
    add_some(4, first, last, vectors + k, weights + k, out);
  if (k < count)
    add_some(2, first, last, vectors + k, weights + k, out);
}

const ol_basis_table OL_VARIANT(ol_basis_kernels) = {
    .store_difference = store_difference, .dots = dots, .mix = mix};
