#include "kernels/rng.h"

#include "kernels/rng_kernels.h"
#include "kernels/typed/lanes.h"

#include <Random123/philox.h>

#if VECTOR_BYTES == 64

/* The library's rounds, with a block in each lane. Narrower vectors are no quicker than it is. */
typedef uint64_t words __attribute__((vector_size(VECTOR_BYTES)));

enum { SETS = OL_WORDS_AT_ONCE / (4 * LANES) };

INLINE words low_halves_times(words a, uint64_t b) {
  return (words)_mm512_mul_epu32((__m512i)a, _mm512_set1_epi64((int64_t)b));
}

/* Gives the low word of each product. */
INLINE words wide_product(words a, uint64_t b, words *high) {
  words least = low_halves_times(a, b), first = low_halves_times(a, b >> 32) + (least >> 32);
  words second = low_halves_times(a >> 32, b) + (first & UINT32_MAX);
  *high = low_halves_times(a >> 32, b >> 32) + (first >> 32) + (second >> 32);
  return second << 32 | (least & UINT32_MAX);
}

INLINE void mix(words c[4], uint64_t key0, uint64_t key1) {
  words high0, low0 = wide_product(c[0], PHILOX_M4x64_0, &high0);
  words high1, low1 = wide_product(c[2], PHILOX_M4x64_1, &high1);
  c[0] = high1 ^ c[1] ^ key0;
  c[1] = low1;
  c[2] = high0 ^ c[3] ^ key1;
  c[3] = low0;
}

INLINE words zipped(words a, words b, int half) {
  return SHUFFLE(a, b, (lane_numbers() >> 1) + (lane_numbers() & 1) * LANES + half * LANES / 2);
}

static void make_words(const uint64_t key[2], uint64_t first, int64_t count, uint64_t *to) {
  const uint64_t key0 = key[0], key1 = key[1];
  for (; count > 0; count -= OL_WORDS_AT_ONCE) {
    words c[SETS][4];
#pragma GCC unroll 4
    for (int set = 0; set < SETS; set++, first += LANES) {
      c[set][0] = (words)lane_numbers() + first;
      c[set][1] = c[set][2] = c[set][3] = (words){0};
    }
#pragma GCC unroll 10
    for (uint64_t round = 0; round < PHILOX4x64_DEFAULT_ROUNDS; round++)
#pragma GCC unroll 4
      for (int set = 0; set < SETS; set++)
        mix(c[set], key0 + round * PHILOX_W64_0, key1 + round * PHILOX_W64_1);
#pragma GCC unroll 16
    for (int i = 0; i < 4 * SETS; i++, to += LANES) {
      const words *own = c[i / 4];
      words part =
          zipped(zipped(own[0], own[2], i / 2 % 2), zipped(own[1], own[3], i / 2 % 2), i % 2);
      memcpy(to, &part, sizeof part);
    }
  }
}

#else

static void make_words(const uint64_t key[2], uint64_t first, int64_t count, uint64_t *to) {
  const philox4x64_key_t own = {{key[0], key[1]}};
  for (; count > 0; count -= 4, to += 4) {
    philox4x64_ctr_t block = philox4x64((philox4x64_ctr_t){{first++}}, own);
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
      to[i] = block.v[i];
  }
}

#endif

static void doubles(int64_t count, const uint64_t *from, double *to) {
#pragma omp simd
  for (int64_t i = 0; i < count; i++)
    to[i] = ol_fraction_of(from[i]);
}

static void floats(int64_t count, const uint64_t *from, float *to) {
#pragma omp simd
  for (int64_t i = 0; i < count; i++)
    to[i] = (float)(int32_t)(from[i] >> 40) * 0x1p-24F;
}

const ol_rng_table OL_VARIANT(ol_rng_kernels) = {make_words, doubles, floats};
