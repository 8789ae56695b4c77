#include "kernels/gram.h"
#include "kernels/typed/lanes.h"

/* A block of sums fills three quarters of the vector registers. */
enum { ROWS = VECTOR_BYTES / 8, VECTORS = 3, CACHE_LINE = 64 };

static inline __attribute__((always_inline)) const char *add_block(const ol_gram_update *update,
                                                                   int64_t row, int64_t column,
                                                                   int vectors, const char *next) {
  const int64_t stride = update->stride;
  const element *s = update->rows, *end = s + update->count * stride;
  const char *next_end = update->next_end;
  lanes sums[ROWS][VECTORS] = {{{0}}};
  for (; s < end; s += stride) {
    if (next < next_end) {
      __builtin_prefetch(next, 0, 2);
      next += CACHE_LINE / 2;
    }
#pragma GCC unroll 8
    for (int i = 0; i < ROWS; i++)
#pragma GCC unroll 3
      for (int j = 0; j < vectors; j++)
        sums[i][j] = multiply_add(load_lanes(s + column + j * LANES), s[row + i], sums[i][j]);
  }
  const element sign = update->sign;
#pragma GCC unroll 8
  for (int i = 0; i < ROWS; i++)
#pragma GCC unroll 3
    for (int j = 0; j < vectors; j++) {
      element *to = (element *)update->gram + (row + i) * stride + column + j * LANES;
      store_lanes(to, load_lanes(to) + sign * sums[i][j]);
    }
  return next;
}

static void add(const ol_gram_update *update) {
  const char *next = update->next;
  for (int64_t column = 0; column < update->side; column += (int64_t)VECTORS * LANES)
    for (int64_t row = column; row < update->side; row += ROWS) {
      int64_t reach = row + ROWS - column;
      next = reach <= LANES                ? add_block(update, row, column, 1, next)
             : reach <= 2 * (int64_t)LANES ? add_block(update, row, column, 2, next)
                                           : add_block(update, row, column, VECTORS, next);
    }
}

const ol_gram_table OL_VARIANT(ol_gram_kernels) = {add};
