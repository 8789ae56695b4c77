/* The steps of a sort that differ between instruction sets. A sort works on keys: signed integers
 * in the order of the elements that they stand for. */
#pragma once

#include "core/memory.h"
#include "kernels/typed/part.h"

typedef element_bits key;

#ifdef OL_FOR_FLOAT32
#define LARGEST_KEY INT32_MAX
#define KEY_BITS 32
#else
#define LARGEST_KEY INT64_MAX
#define KEY_BITS 64
#endif

/* The baseline cannot compare or place vectors of keys, so its vectors have one. */
enum { WIDTH = VECTOR_BYTES > 16 ? LANES : 1 };
typedef key keys __attribute__((vector_size(WIDTH * sizeof(key))));

INLINE keys load_keys(const key *from) {
  keys value;
  memcpy(&value, from, sizeof value);
  return value;
}

INLINE void store_keys(key *to, keys value) { memcpy(to, &value, sizeof value); }

INLINE keys key_numbers(void) {
  lane_bits numbers = lane_numbers();
  return load_keys((const key *)&numbers);
}

/* The first `count` keys, which may be any number, and the largest key in the other lanes. */
INLINE keys load_some(const key *from, int count) {
  if (WIDTH == 1)
    return (keys){count > 0 ? *from : LARGEST_KEY};
  lanes bits = load_part(from, first_bytes(ol_max(count, 0) * (int64_t)sizeof(key)));
  return load_keys((const key *)&bits) | ((key_numbers() >= count) & LARGEST_KEY);
}

INLINE void store_some(key *to, keys value, int count) {
  lanes bits = {0};
  store_keys((key *)&bits, value);
  if (VECTOR_BYTES < 64 && count >= WIDTH) /* AVX2's masked store is slow on some processors */
    store_keys(to, value);
  else if (VECTOR_BYTES == 64 || count > 0)
    store_part(to, first_bytes(ol_max(count, 0) * (int64_t)sizeof(key)), bits);
}

/* Each instruction set has these:
 *   lesser, greater      of each lane
 *   choose               lanes of `then` where `mask`, a comparison's result, is set
 *   divide_keys          puts the keys below `pivot` from `low` on and the others just before
 *                        `high`, and counts the former. It may write a whole vector at each end */

#if VECTOR_BYTES == 64

#define ON_KEYS(name, ...) OL_JOIN(_mm512_##name, OL_PASTE(epi, KEY_BITS))(__VA_ARGS__)
#define LESS(a, b) OL_JOIN(OL_PASTE(_mm512_cmplt_epi, KEY_BITS), mask)((__m512i)(a), (__m512i)(b))

INLINE keys lesser(keys a, keys b) { return (keys)ON_KEYS(min, (__m512i)a, (__m512i)b); }
INLINE keys greater(keys a, keys b) { return (keys)ON_KEYS(max, (__m512i)a, (__m512i)b); }

INLINE keys choose(keys mask, keys then, keys otherwise) {
  return (keys)ON_KEYS(mask_blend, LESS(mask, (keys){0}), (__m512i)otherwise, (__m512i)then);
}

INLINE int divide_keys(keys value, keys pivot, key *low, key *high) {
  __auto_type below = LESS(value, pivot);
  int count = __builtin_popcount(below);
  keys others = (keys)ON_KEYS(maskz_compress, (__typeof__(below))~below, (__m512i)value);
  store_keys(low, (keys)ON_KEYS(maskz_compress, below, (__m512i)value));
  ON_KEYS(mask_storeu, high - WIDTH + count, ((1U << WIDTH) - 1) >> count, (__m512i)others);
  return count;
}

#elif VECTOR_BYTES == 32

INLINE keys choose(keys mask, keys then, keys otherwise) {
  return (keys)_mm256_blendv_ps((__m256)otherwise, (__m256)then, (__m256)mask);
}

#if KEY_BITS == 32
INLINE keys lesser(keys a, keys b) { return (keys)_mm256_min_epi32((__m256i)a, (__m256i)b); }
INLINE keys greater(keys a, keys b) { return (keys)_mm256_max_epi32((__m256i)a, (__m256i)b); }
#else
INLINE keys lesser(keys a, keys b) { return a ^ ((a ^ b) & (a > b)); }
INLINE keys greater(keys a, keys b) { return b ^ ((a ^ b) & (a > b)); }
#endif

/* For each set of a vector's eight words, their numbers, and then those of the others. */
extern uint8_t ol_words_first[256][8];

INLINE int divide_keys(keys value, keys pivot, key *low, key *high) {
  unsigned below = (unsigned)_mm256_movemask_ps((__m256)(value < pivot));
  __m256i order = _mm256_cvtepu8_epi32(_mm_loadu_si64(ol_words_first[below]));
  keys divided = (keys)_mm256_permutevar8x32_epi32((__m256i)value, order);
  store_keys(low, divided);
  store_keys(high - WIDTH, divided);
  return __builtin_popcount(below) >> (KEY_BITS == 64);
}

#else

INLINE keys lesser(keys a, keys b) { return (keys){a[0] < b[0] ? a[0] : b[0]}; }
INLINE keys greater(keys a, keys b) { return (keys){a[0] < b[0] ? b[0] : a[0]}; }
INLINE keys choose(keys mask, keys then, keys otherwise) { return mask[0] ? then : otherwise; }

INLINE int divide_keys(keys value, keys pivot, key *low, key *high) {
  *low = high[-1] = value[0];
  return value[0] < pivot[0];
}

#endif
