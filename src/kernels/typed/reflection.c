#include "kernels/reflection.h"
#include "kernels/typed/lanes.h"

/* Nothing here has to round as another kernel does, so multiplications and additions may fuse. */
#ifdef __clang__
#pragma clang fp contract(fast)
#else
#pragma GCC optimize("fp-contract=fast")
#endif

enum { ROWS = OL_SWEEP_ROWS };

static void sweep_rows(const ol_sweep *sweep, int64_t top, void *product) {
  int64_t n = sweep->size, block = top - top % OL_SWEEP_PADDING;
  const element *v = sweep->v, *w = sweep->w, *u = sweep->u;
  element *rows = (element *)sweep->a + top * n, *y = product;
  element v_down[ROWS], w_down[ROWS], u_down[ROWS];
  lanes sums[ROWS] = {{0}};
  memcpy(v_down, v + top, sizeof v_down);
  memcpy(w_down, w + top, sizeof w_down);
  memcpy(u_down, u + top, sizeof u_down);
  for (int64_t j = block; j < n; j += LANES) {
    lanes v_across = load_lanes(v + j), w_across = load_lanes(w + j);
    lanes u_across = load_lanes(u + j), mirrored = load_lanes(y + j);
#pragma GCC unroll 4
    for (int i = 0; i < ROWS; i++) {
      lanes a = load_lanes(rows + i * n + j) - v_down[i] * w_across - w_down[i] * v_across;
      store_lanes(rows + i * n + j, a);
      sums[i] += a * u_across;
      mirrored += a * u_down[i];
    }
    /* The diagonal block is stored whole, so it has no mirror image to add. */
    if (j >= block + OL_SWEEP_PADDING)
      store_lanes(y + j, mirrored);
  }
#pragma GCC unroll 4
  for (int i = 0; i < ROWS; i++)
    y[top + i] += sum_lanes(sums[i]);
}

const ol_reflection_table OL_VARIANT(ol_reflection_kernels) = {sweep_rows};
