#include "kernels/correction.h"
#include "kernels/typed/variant.h"

static void apply(const ol_correction *step, double l2, int64_t first, int64_t last) {
  const element *fresh = step->fresh, *stale = step->stale, *base = step->base, *x = step->x;
  element *estimate = step->estimate, *next = step->next;
  const element lr = step->lr, ridge = l2;
#pragma omp simd
  for (int64_t i = first; i < last; i++) {
    element v = (fresh[i] - stale[i]) + (base[i] + ridge * x[i]);
    estimate[i] = v;
    next[i] = x[i] - lr * v;
  }
}

const ol_correction_table OL_VARIANT(ol_correction_kernels) = {apply};
