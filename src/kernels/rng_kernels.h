/* The loops behind the fills of rng.h. */
#pragma once

#include "kernels/dispatch.h"

enum { OL_WORDS_AT_ONCE = 64 };

typedef struct {
  /* The words of a key's stream from block `first` on. `count` is a multiple of OL_WORDS_AT_ONCE.
   */
  void (*words)(const uint64_t key[2], uint64_t first, int64_t count, uint64_t *to);
  /* Each word's leading bits as a fraction. */
  void (*doubles)(int64_t count, const uint64_t *words, double *to);
  void (*floats)(int64_t count, const uint64_t *words, float *to);
} ol_rng_table;

OL_FLOAT64_KERNELS(ol_rng_table, ol_rng_kernels)
