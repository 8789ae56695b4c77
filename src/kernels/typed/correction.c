#include "kernels/correction.h"
#include "kernels/typed/variant.h"

static void apply(const ol_correction *step) {
  const element *fresh = step->fresh, *stale = step->stale, *base = step->base, *x = step->x;
  element *estimate = step->estimate, *next = step->next;
  const element lr = step->lr, l2 = step->l2, share = step->share;
  const int64_t count = step->count;
#pragma omp simd
  for (int64_t i = 0; i < count; i++) {
    element v = share * (fresh[i] - stale[i]) + (base[i] + l2 * x[i]);
    estimate[i] = v;
    next[i] = x[i] - lr * v;
  }
}

const ol_correction_table OL_VARIANT(ol_correction_kernels) = {apply};
