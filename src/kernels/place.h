/* Where an array is, in code that is written before its memory exists. */
#pragma once

#include <stdint.h>

typedef struct {
  int32_t slot;
  int32_t scale;  /* in a sweep, the bytes that it moves on for each element; else 0 */
  int64_t offset; /* in bytes */
} ol_place;

/* `base` has an address for each slot. */
static inline void *ol_resolve(const uintptr_t *base, ol_place place) {
  return (void *)(base[place.slot] + (uintptr_t)place.offset); /* NOLINT(*int-to-ptr) */
}

/* A kernel that finds its arrays by their places in `code`, and does `count` elements: 1 or more.
 */
typedef void ol_routine(const void *code, const uintptr_t *base, int64_t count);

/* The code of an elementwise routine. `out` may be an operand. */
typedef struct {
  ol_place out, in[6];
  unsigned flags; /* as an ol_map_kernel's */
} ol_operands;
