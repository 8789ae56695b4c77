/* a^b, as exp(b log a) with the logarithm held in two words. glibc's vector pow looks up tables
 * with gathers, and takes two to three times as long. This is within one unit in the last place.
 * It needs a fused multiply-add, and leaves what is not an ordinary number to the library. */
#pragma once

#include "core/memory.h"
#include "kernels/typed/lanes.h"

/* A product of LN2_HIGH and an exponent is exact. The series go on until they no longer count. */
#ifdef OL_FOR_FLOAT32
enum { FRACTION_BITS = 23, EXPONENT_BIAS = 127, LARGEST_LOG = 87, LOG_TERMS = 6, EXP_TERMS = 8 };
static const element LN2_HIGH = 0x1.62e4p-1F, LN2_LOW = 0x1.7f7d1cp-20F;
typedef uint32_t word;
#else
enum {
  FRACTION_BITS = 52,
  EXPONENT_BIAS = 1023,
  LARGEST_LOG = 708,
  LOG_TERMS = 12,
  EXP_TERMS = 14
};
static const element LN2_HIGH = 0x1.62e42fefa38p-1, LN2_LOW = 0x1.ef35793c7673p-45;
typedef uint64_t word;
#endif

/* Added to this, a small whole number is in the lowest bits. */
static const element SHIFTER = (element)((word)3 << (FRACTION_BITS - 1));

INLINE word bits_of(element value) {
  word bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

INLINE element from_bits(word bits) {
  element value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* Their sum, with `low` far the smaller. */
typedef struct {
  element high, low;
} two_words;

/* Exact if `a` is the larger. */
INLINE two_words sum_of(element a, element b) { return (two_words){a + b, (a - (a + b)) + b}; }

/* With a = 2^k m and m near 1, gives k and (m - 1) / (m + 1). */
INLINE two_words reduce_base(element a, element *k) {
  const word root_half = bits_of((element)M_SQRT1_2), fraction = ((word)1 << FRACTION_BITS) - 1;
  word moved = bits_of(a) + (bits_of(1) - root_half);
  *k = from_bits(bits_of(SHIFTER) + (moved >> FRACTION_BITS)) - (SHIFTER + EXPONENT_BIAS);
  element f = from_bits((moved & fraction) + root_half) - 1, inverse = 1 / (f + 2);
  element s = f * inverse;
  return (two_words){s, fma(-s, f, f - (s + s)) * inverse};
}

/* log m = 2 (s + s^3 / 3 + s^5 / 5 + ...), of which the first two terms need both words. */
INLINE two_words log_near_one(two_words s) {
  const element two_thirds = (element)2 / 3,
                left_over = fma((element)-3, two_thirds, (element)2) / 3;
  element z = s.high * s.high, series = (element)2 / (2 * LOG_TERMS - 1);
#pragma GCC unroll 16
  for (int n = LOG_TERMS - 2; n >= 2; n--)
    series = fma(series, z, (element)2 / (element)(2 * n + 1));
  element cube = z * s.high, cube_low = fma(fma(s.high, s.high, -z), s.high, fma(z, s.high, -cube));
  element factor = fma(z, series, two_thirds),
          factor_low = fma(z, series, two_thirds - factor) + left_over;
  element rest = cube * factor;
  element rest_low = fma(cube_low, factor, fma(cube, factor_low, fma(cube, factor, -rest)));
  two_words sum = sum_of(s.high + s.high, rest);
  return (two_words){sum.high, sum.low + fma(s.low + s.low, fma(z, z, z) + 1, rest_low)};
}

/* b log a, or NaN unless `a` is positive and normal. */
INLINE two_words exponent_of(element a, element b, element k, two_words log_m) {
  const word least = (word)1 << FRACTION_BITS;
  two_words log_a = sum_of(k * LN2_HIGH, log_m.high);
  element high = b * log_a.high, low = fma(k, LN2_LOW, log_a.low + log_m.low);
  bool normal = bits_of(a) - least < bits_of(INFINITY) - least;
  return (two_words){normal ? high : NAN, fma(b, low, fma(b, log_a.high, -high))};
}

INLINE element exp_of(two_words y) {
  element shifted = fma(y.high, (element)M_LOG2E, SHIFTER), n = shifted - SHIFTER;
  two_words r = sum_of(fma(-n, LN2_HIGH, y.high), fma(-n, LN2_LOW, y.low));
  double factorial = 1;
#pragma GCC unroll 16
  for (int i = 2; i < EXP_TERMS; i++)
    factorial *= i;
  element series = (element)(1 / factorial);
#pragma GCC unroll 16
  for (int i = EXP_TERMS - 1; i > 2; i--)
    series = fma(series, r.high, (element)(1 / (factorial /= i)));
  two_words head = sum_of(1, r.high);
  element value = head.high + fma(r.high * r.high, series, fma(r.low, head.high, head.low));
  return from_bits(bits_of(value) + (bits_of(shifted) << FRACTION_BITS));
}

INLINE bool is_ordinary(element exponent) { return fabs(exponent) < LARGEST_LOG; }

static inline element power(element a, element b) {
  element k;
  two_words log_m = log_near_one(reduce_base(a, &k)), y = exponent_of(a, b, k, log_m);
  return is_ordinary(y.high) ? exp_of(y) : pow(a, b);
}

enum { POWERS_AT_ONCE = 256 };

INLINE void keep(two_words value, element *high, element *low) {
  *high = value.high;
  *low = value.low;
}

/* The same in stages, each so short that the processor overlaps several vectors. `out` is neither
 * operand. */
static void power_block(int64_t vectors, element *out, const element *a, const element *b) {
  _Alignas(VECTOR_BYTES) element k[POWERS_AT_ONCE], high[POWERS_AT_ONCE], low[POWERS_AT_ONCE];
  int64_t count = vectors * LANES;
  word unusual = 0;
#pragma omp simd
  for (int64_t i = 0; i < count; i++)
    keep(reduce_base(a[i], &k[i]), &high[i], &low[i]);
#pragma omp simd
  for (int64_t i = 0; i < count; i++)
    keep(log_near_one((two_words){high[i], low[i]}), &high[i], &low[i]);
#pragma omp simd reduction(| : unusual)
  for (int64_t i = 0; i < count; i++) {
    keep(exponent_of(a[i], b[i], k[i], (two_words){high[i], low[i]}), &high[i], &low[i]);
    unusual |= is_ordinary(high[i]) ? 0 : 1;
  }
#pragma omp simd
  for (int64_t i = 0; i < count; i++)
    out[i] = exp_of((two_words){high[i], low[i]});
  for (int64_t i = 0; unusual && i < count; i++)
    out[i] = is_ordinary(high[i]) ? out[i] : pow(a[i], b[i]);
}

/* Whole vectors of an operand from element `first`, which are in `room` unless it has them. */
INLINE const element *whole_vectors(const element *operand, bool uniform, int64_t first,
                                    int64_t count, element *room) {
  if (!uniform && count % LANES == 0)
    return operand + first;
  for (int64_t i = 0; i < count; i += LANES)
    store_lanes(room + i, uniform ? *operand - (lanes){0}
                                  : load_first(operand + first + i, ol_min(count - i, LANES), 1));
  return room;
}

/* An ol_map_kernel. */
static inline void powers(int64_t count, void *out, const void *a, const void *b,
                          const void *unused, unsigned uniform) {
  (void)unused;
  if (count == 1) {
    *(element *)out = power(*(const element *)a, *(const element *)b);
    return;
  }
  _Alignas(VECTOR_BYTES) element room_a[POWERS_AT_ONCE], room_b[POWERS_AT_ONCE];
  _Alignas(VECTOR_BYTES) element results[POWERS_AT_ONCE];
  for (int64_t first = 0; first < count; first += POWERS_AT_ONCE) {
    int64_t own = ol_min(count - first, POWERS_AT_ONCE);
    element *to = (element *)out + first;
    bool in_place = own % LANES == 0 && out != a && out != b;
    power_block(ol_ceil_div(own, LANES), in_place ? to : results,
                whole_vectors(a, uniform & 1, first, own, room_a),
                whole_vectors(b, uniform & 2, first, own, room_b));
    if (!in_place)
      memcpy(to, results, (size_t)own * sizeof(element));
  }
}
