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

typedef struct {
  ol_map_kernel *map[OL_MAP_COUNT];
} ol_map_table;

OL_ANY_KERNELS(ol_map_table, ol_map_kernels)
