#include "kernels/reduce.h"

#include "kernels/typed/variant.h"

#define INLINE static inline __attribute__((always_inline))

typedef element combiner(element a, element b);

static inline element add(element a, element b) { return a + b; }
static inline element larger(element a, element b) { return (a > b) | IS_NAN(a) ? a : b; }
static inline element smaller(element a, element b) { return (a < b) | IS_NAN(a) ? a : b; }

/* Runs longer than this are halved, so that a sum's rounding grows with the log of its length. */
enum { LONGEST_RUN = 2048, MOST_WAYS = 4 };

INLINE void combine_rows(combiner *f, int64_t count, element *out, const element *a,
                         const element *b) {
#pragma omp simd
  for (int64_t i = 0; i < count; i++)
    out[i] = f(a[i], b[i]);
}

/* `ways` vectors of partial results hide the latency of each step. */
INLINE element fold_vectors(combiner *f, int ways, int64_t count, const element *in) {
  _Alignas(VECTOR_BYTES) element partial[MOST_WAYS][LANES];
  int64_t done = 0;
#pragma GCC unroll 4
  for (int way = 0; way < ways; way++, done += LANES)
#pragma omp simd
    for (int i = 0; i < LANES; i++)
      partial[way][i] = in[done + i];
  while (done + (int64_t)ways * LANES <= count)
#pragma GCC unroll 4
    for (int way = 0; way < ways; way++, done += LANES)
      combine_rows(f, LANES, partial[way], partial[way], in + done);
#pragma GCC unroll 4
  for (int way = 1; way < ways; way++)
    combine_rows(f, LANES, partial[0], partial[0], partial[way]);
  for (; done + LANES <= count; done += LANES)
    combine_rows(f, LANES, partial[0], partial[0], in + done);
#pragma GCC unroll 4
  for (int half = LANES / 2; half; half /= 2)
#pragma GCC unroll 8
    for (int i = 0; i < half; i++)
      partial[0][i] = f(partial[0][i], partial[0][half + i]);
  element result = partial[0][0];
  for (; done < count; done++)
    result = f(result, in[done]);
  return result;
}

INLINE element fold_run(combiner *f, int64_t count, const element *in) {
  if (count >= (int64_t)MOST_WAYS * LANES)
    return fold_vectors(f, MOST_WAYS, count, in);
  if (count >= LANES)
    return fold_vectors(f, 1, count, in);
  element result = *in;
  for (int64_t i = 1; i < count; i++)
    result = f(result, in[i]);
  return result;
}

static __attribute__((flatten)) element sum_run(int64_t count, const element *in) {
  return count ? fold_run(add, count, in) : 0;
}

static element sum_long_run(int64_t count, const element *in) {
  if (count <= LONGEST_RUN)
    return sum_run(count, in);
  int64_t half = count / (2 * LANES) * LANES;
  return sum_long_run(half, in) + sum_long_run(count - half, in + half);
}

INLINE void fold(combiner *f, int64_t outer, int64_t length, int64_t inner, const element *in,
                 element *out) {
  for (int64_t o = 0; o < outer; o++, in += length * inner, out += inner) {
    if (inner == 1) {
      *out = f == add ? sum_long_run(length, in) : fold_run(f, length, in);
      continue;
    }
    for (int64_t i = 0; i < inner; i++)
      out[i] = length ? in[i] : 0;
    for (int64_t k = 1; k < length; k++)
      combine_rows(f, inner, out, out, in + k * inner);
  }
}

static void sum(int64_t outer, int64_t length, int64_t inner, const void *in, void *out) {
  fold(add, outer, length, inner, in, out);
}

static void max(int64_t outer, int64_t length, int64_t inner, const void *in, void *out) {
  fold(larger, outer, length, inner, in, out);
}

static void min(int64_t outer, int64_t length, int64_t inner, const void *in, void *out) {
  fold(smaller, outer, length, inner, in, out);
}

/* Each block's extreme is found with vectors, so only the winning block is searched. */
INLINE int64_t locate_in_line(combiner *f, int64_t length, int64_t stride, const element *line) {
  int64_t block = stride == 1 ? 32 * LANES : 1, position = 0;
  element best = *line;
  for (int64_t first = 0; first < length && !IS_NAN(best); first += block) {
    element own =
        fold_run(f, length - first < block ? length - first : block, line + first * stride);
    if (f(own, best) != best) {
      best = own;
      position = first;
    }
  }
  while (line[position * stride] != best && !IS_NAN(line[position * stride]))
    position++;
  return position + 1;
}

INLINE void locate(combiner *f, int64_t outer, int64_t length, int64_t inner, const element *in,
                   int64_t *out) {
  for (int64_t o = 0; o < outer; o++, in += length * inner)
    for (int64_t i = 0; i < inner; i++)
      *out++ = locate_in_line(f, length, inner, in + i);
}

static void argmax(int64_t outer, int64_t length, int64_t inner, const void *in, void *out) {
  locate(larger, outer, length, inner, in, out);
}

static void argmin(int64_t outer, int64_t length, int64_t inner, const void *in, void *out) {
  locate(smaller, outer, length, inner, in, out);
}

static void cumsum(int64_t outer, int64_t length, int64_t inner, const void *from, void *to) {
  const element *in = from;
  element *out = to;
  for (int64_t o = 0; length && o < outer; o++, in += length * inner, out += length * inner) {
    if (inner == 1) {
      element total = 0;
      for (int64_t k = 0; k < length; k++)
        out[k] = total += in[k];
      continue;
    }
    for (int64_t i = 0; i < inner; i++)
      out[i] = in[i];
    for (int64_t k = 1; k < length; k++)
      combine_rows(add, inner, out + k * inner, out + (k - 1) * inner, in + k * inner);
  }
}

const ol_reduce_table OL_VARIANT(ol_reduce_kernels) = {sum, max, min, argmax, argmin, cumsum};
