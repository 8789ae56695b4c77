#include "kernels/matrix_vector.h"
#include "kernels/typed/lanes.h"

/* Rows at once: as many as leave registers for a sum and a weight each. */
enum { HEIGHT = VECTOR_BYTES == 64 ? 8 : 4 };

typedef int32_t lane_mask __attribute__((vector_size(VECTOR_BYTES)));

typedef struct {
  bool right, left;
  int height;
} form;

/* One register's width of some rows. */
INLINE void take_columns(form f, const element *a, int64_t ld, const element *right,
                         const element *weights, lane_mask counted, lanes *dots, element *sums) {
  lanes factor = f.right ? load_lanes(right) : (lanes){0};
  lanes sum = f.left ? load_lanes(sums) : (lanes){0};
#pragma GCC unroll 8
  for (int k = 0; k < f.height; k++) {
    lanes entries = load_lanes(a + k * ld);
    if (f.right)
      dots[k] += (lanes)((lane_mask)(entries * factor) & counted);
    if (f.left)
      sum += (lanes)((lane_mask)(entries * weights[k]) & counted);
  }
  if (f.left)
    store_lanes(sums, sum);
}

/* The last register of a row overlaps the one before, and counts only the lanes of `tail`. */
INLINE void take_rows(form f, const ol_matrix_vector *job, int64_t row, lane_mask tail,
                      element *sums) {
  int64_t ld = job->ld, last = job->columns - LANES;
  const element *a = (const element *)job->matrix + row * ld;
  const element *right = f.right ? job->right : a;
  element weights[HEIGHT];
  lanes dots[HEIGHT];
#pragma GCC unroll 8
  for (int k = 0; k < f.height; k++) {
    weights[k] = f.left ? ((const element *)job->left)[row + k] : 0;
    dots[k] = (lanes){0};
  }
  for (int64_t j = 0; j < last; j += LANES)
    take_columns(f, a + j, ld, right + j, weights, ~(lane_mask){0}, dots, sums + j);
  take_columns(f, a + last, ld, right + last, weights, tail, dots, sums + last);
#pragma GCC unroll 8
  for (int k = 0; k < f.height; k++)
    if (f.right)
      ((element *)job->times_right)[row + k] = sum_lanes(dots[k]);
}

INLINE void take_all(bool right, bool left, const ol_matrix_vector *job, int64_t first,
                     int64_t last, element *sums) {
  lanes left_over = {0};
  for (int lane = 0; lane <= (job->columns - 1) % LANES; lane++)
    left_over[LANES - 1 - lane] = 1;
  lane_mask tail = (lane_mask)(left_over > 0);
  for (; first + HEIGHT <= last; first += HEIGHT)
    take_rows((form){right, left, HEIGHT}, job, first, tail, sums);
  for (; first < last; first++)
    take_rows((form){right, left, 1}, job, first, tail, sums);
}

static void pass(const ol_matrix_vector *job, int64_t first, int64_t last, void *sums) {
  if (!job->left)
    take_all(true, false, job, first, last, sums);
  else if (!job->right)
    take_all(false, true, job, first, last, sums);
  else
    take_all(true, true, job, first, last, sums);
}

const ol_matrix_vector_table OL_VARIANT(ol_matrix_vector_kernels) = {pass};
