#include "kernels/reduce.h"

#include "kernels/typed/lanes.h"

typedef element combiner(element a, element b);

static inline element add(element a, element b) { return a + b; }
static inline element larger(element a, element b) { return (a > b) | IS_NAN(a) ? a : b; }
static inline element smaller(element a, element b) { return (a < b) | IS_NAN(a) ? a : b; }

/* Runs longer than this are halved, so that a sum's rounding grows with the log of its length. */
enum { LONGEST_RUN = 2048 };

INLINE void combine_rows(combiner *f, int64_t count, element *out, const element *a,
                         const element *b) {
#pragma omp simd
  for (int64_t i = 0; i < count; i++)
    out[i] = f(a[i], b[i]);
}

INLINE lanes combine_lanes(combiner *f, lanes a, lanes b) {
  if (f == add)
    return a + b;
  __typeof__(a < b) keep = (f == larger ? a > b : a < b) | IS_NAN(a);
  return (lanes)(((__typeof__(keep))a & keep) | ((__typeof__(keep))b & ~keep));
}

/* The whole vectors of a run, as one. Four partial results hide the latency of each step. */
INLINE lanes fold_vectors(combiner *f, int64_t vectors, const element *in) {
  lanes a = load_lanes(in);
  int64_t done = 1;
  if (vectors >= 4) {
    lanes b = load_lanes(in + LANES), c = load_lanes(in + 2L * LANES),
          d = load_lanes(in + 3L * LANES);
    for (done = 4; done + 4 <= vectors; done += 4) {
      a = combine_lanes(f, a, load_lanes(in + done * LANES));
      b = combine_lanes(f, b, load_lanes(in + (done + 1) * LANES));
      c = combine_lanes(f, c, load_lanes(in + (done + 2) * LANES));
      d = combine_lanes(f, d, load_lanes(in + (done + 3) * LANES));
    }
    a = combine_lanes(f, combine_lanes(f, a, b), combine_lanes(f, c, d));
  }
  for (; done < vectors; done++)
    a = combine_lanes(f, a, load_lanes(in + done * LANES));
  return a;
}

INLINE element fold_run(combiner *f, int64_t count, const element *in) {
  element result = *in;
  int64_t done = 1;
  if (count >= LANES) {
    lanes partial = fold_vectors(f, count / LANES, in);
    result = f == add ? sum_lanes(partial) : partial[0];
    for (int i = 1; f != add && i < LANES; i++)
      result = f(result, partial[i]);
    done = count / LANES * LANES;
  }
  for (; done < count; done++)
    result = f(result, in[done]);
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
  int64_t block = stride == 1 ? 128L * LANES : 1, position = 0;
  element best = *line;
  for (int64_t first = 0; first < length && !IS_NAN(best); first += block) {
    element own =
        fold_run(f, length - first < block ? length - first : block, line + first * stride);
    if (f(own, best) != best) {
      best = own;
      position = first;
    }
  }
  for (int64_t skip = 4L * LANES; stride == 1 && position + skip < length; position += skip) {
    int found = 0;
#pragma omp simd reduction(| : found)
    for (int64_t i = 0; i < skip; i++)
      found |= (line[position + i] == best) | IS_NAN(line[position + i]);
    if (found)
      break;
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
