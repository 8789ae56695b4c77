#include "kernels/panel_product.h"
#include "kernels/typed/lanes.h"

/* A block of sums fills three quarters of the vector registers. */
enum { ROWS = 6, VECTORS = VECTOR_BYTES == 64 ? 4 : 2, WIDTH = VECTORS * LANES };

static inline __attribute__((always_inline)) void
multiply_block(const ol_panel_product *p, int64_t row, int64_t column, int rows) {
  const element *a = (const element *)p->a + row * p->down, *b = (const element *)p->b + column;
  const int64_t down = p->down, across = p->across, ldb = p->ldb;
  lanes sums[ROWS][VECTORS] = {{{0}}};
  for (int64_t left = p->k; left > 0; left--, a += across, b += ldb)
#pragma GCC unroll 6
    for (int i = 0; i < rows; i++)
#pragma GCC unroll 4
      for (int64_t j = 0; j < VECTORS; j++)
        sums[i][j] = multiply_add(load_lanes(b + j * LANES), a[i * down], sums[i][j]);
  element *c = (element *)p->c + row * p->ldc + column;
  const int64_t ldc = p->ldc;
  const bool accumulate = p->accumulate;
#pragma GCC unroll 6
  for (int i = 0; i < rows; i++)
#pragma GCC unroll 4
    for (int64_t j = 0; j < VECTORS; j++) {
      element *to = c + i * ldc + j * LANES;
      store_lanes(to, accumulate ? load_lanes(to) + sums[i][j] : sums[i][j]);
    }
}

static inline __attribute__((always_inline)) void multiply_rows(const ol_panel_product *p,
                                                                int64_t row, int rows) {
  for (int64_t column = 0; column < p->n; column += WIDTH)
    multiply_block(p, row, column, rows);
}

static void multiply(const ol_panel_product *p) {
  int64_t row = 0;
  /* The last eight rows are taken in fours: a block of two would leave the processor half idle. */
  for (; row + ROWS <= p->m && p->m - row != ROWS + 2; row += ROWS)
    multiply_rows(p, row, ROWS);
  for (; row + 4 <= p->m; row += 4)
    multiply_rows(p, row, 4);
  for (; row < p->m; row++)
    multiply_rows(p, row, 1);
}

const ol_panel_table OL_VARIANT(ol_panel_kernels) = {VECTOR_BYTES == 64 ? WIDTH : 0, multiply};
