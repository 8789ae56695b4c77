/* Elementwise kernels. An element's result does not depend on its position or on `count`, so a
 * value has the same bits whether it is computed alone, in a batch or in a tile. */
#pragma once

#include "kernels/dispatch.h"

typedef enum {
#define OL_MAP(id, name, operands, kind, value) OL_##id,
#include "kernels/elementwise.def"
#undef OL_MAP
  OL_MAP_COUNT
} ol_map_op;

/* Bit i of `uniform` says that operand i is one value for all. With this bit too, `out` has room up
 * to a whole last vector, which the next kernel can read sooner than a part of one. */
enum { OL_ROOM_TO_SPARE = 8 };

/* `out` may be an operand. */
typedef void ol_map_kernel(int64_t count, void *out, const void *a, const void *b, const void *c,
                           unsigned uniform);

/* The outer operation of a pair: OL_ADD, OL_SUB, OL_MUL, or c minus the inner result. */
enum { OL_SUB_FROM = OL_MUL + 1 };

typedef struct {
  const void *from;
  int64_t offset, size;
} ol_placed_run;

typedef struct {
  /* The sum of runs, each at its offset among zeros, in one pass. */
  void (*add_runs)(int64_t size, void *out, const ol_placed_run *runs, int count);
  ol_map_kernel *map[OL_MAP_COUNT];
  /* (a inner b) outer c in one pass, for an inner OL_ADD, OL_SUB or OL_MUL. */
  ol_map_kernel *pair[OL_MUL + 1][OL_SUB_FROM + 1];
} ol_map_table;

OL_ANY_KERNELS(ol_map_table, ol_map_kernels)
