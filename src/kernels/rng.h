/* Random numbers from Philox 4x64-10 (Salmon et al., 2011). A stream is a key and a position, and
 * every draw takes exactly one 64-bit word of it. So a fill gives the same numbers as single draws
 * do, on any number of threads. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Plain data: a copy of its bytes is a checkpoint. */
typedef struct {
  uint64_t key[2];
  uint64_t position; /* words drawn so far */
  uint64_t block[4]; /* holds the next word, unless the position is a multiple of 4 */
} ol_rng;

enum { OL_RNG_WORDS = sizeof(ol_rng) / sizeof(uint64_t) };

ol_rng ol_rng_seeded(uint64_t seed);
/* An independent stream for each `index`. It does not depend on how far `rng` has been drawn. */
ol_rng ol_rng_split(const ol_rng *rng, uint64_t index);

/* The slow half of ol_rng_bits. */
void ol_rng_refill(ol_rng *rng);

static inline uint64_t ol_rng_bits(ol_rng *rng) {
  if (rng->position % 4 == 0)
    ol_rng_refill(rng);
  return rng->block[rng->position++ % 4];
}

static inline double ol_fraction_of(uint64_t word) {
  return (double)(int64_t)(word >> 11) * 0x1p-53;
}

/* In [0, 1), with 53 random bits. */
static inline double ol_rng_uniform(ol_rng *rng) { return ol_fraction_of(ol_rng_bits(rng)); }

/* In 0 .. bound - 1, without bias (Lemire, 2019). `bound` is positive. */
uint64_t ol_rng_below(ol_rng *rng, uint64_t bound);
double ol_rng_normal(ol_rng *rng);

void ol_rng_fill_uniform(ol_rng *rng, int64_t count, double *to);
void ol_rng_fill_normal(ol_rng *rng, int64_t count, double *to);
/* With 24 random bits, so that none rounds up to 1. */
void ol_rng_fill_uniform_float(ol_rng *rng, int64_t count, float *to);
void ol_rng_fill_normal_float(ol_rng *rng, int64_t count, float *to);
/* In low .. high, both included. */
void ol_rng_fill_integers(ol_rng *rng, int64_t low, int64_t high, int64_t count, int64_t *to);

/* Puts `items` in a uniformly random order. */
void ol_rng_shuffle(ol_rng *rng, int64_t count, int64_t *items);
/* The numbers first .. first + count - 1 in a uniformly random order. */
void ol_rng_permutation(ol_rng *rng, int64_t first, int64_t count, int64_t *to);
