#include "kernels/typed/variant.h"
#include "kernels/update_kernels.h"

#include <float.h>

/* State that decays would otherwise end among the denormals, where arithmetic is slow. */
static inline element flushed(element value) {
  const element least = sizeof(element) == sizeof(float) ? FLT_MIN : DBL_MIN;
  return fabs(value) < least ? 0 : value;
}

/* No gradient so far and no eps: no move. */
static inline element ratio(element above, element below) { return below == 0 ? 0 : above / below; }

/* `form` and `decays` are constants in each copy, so that its loop has no branch. */
__attribute__((always_inline)) static inline void update_entries(const ol_update *update,
                                                                 const ol_update_part *part,
                                                                 int64_t first, int64_t last,
                                                                 ol_update_form form, bool decays) {
  const element *x = part->x, *gradient = part->g;
  element *next = part->next, *m = update->m, *v = update->v, *v_max = update->v_max;
  const element lr = update->lr, shrink = update->shrink, l2 = update->l2, eps = update->eps;
  const element keep1 = update->keep1, take1 = update->take1, keep2 = update->keep2,
                take2 = update->take2, mix_m = update->mix_m, mix_g = update->mix_g;
  const int64_t offset = part->offset;
  const bool is_adam = form == OL_UPDATE_ADAM || form == OL_UPDATE_AMSGRAD;
#pragma omp simd
  for (int64_t i = first; i < last; i++) {
    element g = decays ? gradient[i] + l2 * x[i] : gradient[i], u = g, square = 0;
    int64_t k = offset + i;
    if (is_adam || form == OL_UPDATE_MOMENTUM)
      u = m[k] = flushed(keep1 * m[k] + take1 * g);
    if (is_adam || form == OL_UPDATE_RMS || form == OL_UPDATE_ADADELTA)
      square = v[k] = flushed(keep2 * v[k] + take2 * g * g);
    if (form == OL_UPDATE_AMSGRAD)
      square = v_max[k] = square < v_max[k] ? v_max[k] : square;

    if (form == OL_UPDATE_MOMENTUM) {
      u = mix_m * u + mix_g * g;
    } else if (form == OL_UPDATE_ADADELTA) {
      u = g * sqrt(ratio(m[k] + eps, square + eps));
      m[k] = flushed(keep2 * m[k] + take2 * u * u);
    } else if (form != OL_UPDATE_PLAIN) {
      u = ratio(u, sqrt(square) + eps);
    }
    next[i] = (decays ? shrink * x[i] : x[i]) - lr * u;
  }
}

#define UPDATE_KERNEL(name, form)                                                                  \
  static void name(const ol_update *update, const ol_update_part *part, int64_t first,             \
                   int64_t last) {                                                                 \
    if (update->l2 != 0 || update->shrink != 1)                                                    \
      update_entries(update, part, first, last, form, true);                                       \
    else                                                                                           \
      update_entries(update, part, first, last, form, false);                                      \
  }

UPDATE_KERNEL(plain, OL_UPDATE_PLAIN)
UPDATE_KERNEL(momentum, OL_UPDATE_MOMENTUM)
UPDATE_KERNEL(rms, OL_UPDATE_RMS)
UPDATE_KERNEL(adadelta, OL_UPDATE_ADADELTA)
UPDATE_KERNEL(adam, OL_UPDATE_ADAM)
UPDATE_KERNEL(amsgrad, OL_UPDATE_AMSGRAD)

static void find_steps(const ol_update *update, ol_update_form form, double gain, int64_t n,
                       double *steps) {
  const element *m = update->m, *v = form == OL_UPDATE_AMSGRAD ? update->v_max : update->v;
  const double lr = update->lr, eps = update->eps;
  if (form == OL_UPDATE_ADADELTA) {
#pragma omp simd
    for (int64_t i = 0; i < n; i++)
      steps[i] = sqrt((m[i] + eps) / (v[i] + eps));
  } else {
#pragma omp simd
    for (int64_t i = 0; i < n; i++)
      steps[i] = gain / (sqrt(v[i]) + eps);
  }
#pragma omp simd
  for (int64_t i = 0; i < n; i++)
    steps[i] = lr * (steps[i] > 0 && steps[i] < INFINITY ? steps[i] : 1);
}

const ol_update_table OL_VARIANT(ol_update_kernels) = {.steps = find_steps,
                                                       .apply = {
                                                           [OL_UPDATE_PLAIN] = plain,
                                                           [OL_UPDATE_MOMENTUM] = momentum,
                                                           [OL_UPDATE_RMS] = rms,
                                                           [OL_UPDATE_ADADELTA] = adadelta,
                                                           [OL_UPDATE_ADAM] = adam,
                                                           [OL_UPDATE_AMSGRAD] = amsgrad,
                                                       }};
