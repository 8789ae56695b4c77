/* Penalties, and what penalties and sets have in common. */
#include "problem/prox.h"

#include "kernels/vector.h"

#include <math.h>

static inline double soft_threshold(double value, double threshold) {
  double inside = value < -threshold ? -threshold : value > threshold ? threshold : value;
  return value - inside;
}

static void apply_l1(const ol_prox *l1, double *x, double step) {
  const double *weights = l1->weights;
  double shrink = 1 / (1 + step * l1->ridge);
#pragma omp simd
  for (int64_t i = 0; i < l1->size; i++)
    x[i] = soft_threshold(x[i], step * weights[i]) * shrink;
}

static double l1_value(const ol_prox *l1, const double *x) {
  const double *weights = l1->weights;
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < l1->size; i++)
    sum += weights[i] * fabs(x[i]);
  return l1->ridge ? sum + l1->ridge / 2 * ol_dot(l1->size, x, x) : sum;
}

static const double *group_norms(const ol_prox *prox, const double *x) {
  double *norms = prox->scratch;
  ol_fill(prox->group_count, 0, norms);
  for (int64_t i = 0; i < prox->size; i++)
    if (prox->group[i] >= 0)
      norms[prox->group[i]] += x[i] * x[i];
  for (int64_t k = 0; k < prox->group_count; k++)
    norms[k] = sqrt(norms[k]);
  return norms;
}

static void apply_group_l2(const ol_prox *prox, double *x, double step) {
  const double *norms = group_norms(prox, x);
  for (int64_t i = 0; i < prox->size; i++) {
    int64_t k = prox->group[i];
    if (k >= 0 && prox->weights[k] > 0)
      x[i] =
          norms[k] <= step * prox->weights[k] ? 0 : x[i] * (1 - step * prox->weights[k] / norms[k]);
  }
}

ol_status ol_prox_apply(const ol_prox *prox, double *x, double step, ol_error *err) {
  if (prox->form == OL_PROX_CUSTOM)
    return prox->custom_apply(prox, x, step, err);
  if (prox->form == OL_PROX_L1)
    apply_l1(prox, x, step);
  else if (prox->form == OL_PROX_GROUP_L2)
    apply_group_l2(prox, x, step);
  else
    ol_project(prox, x, NULL);
  return OL_OK;
}

void ol_prox_apply_scaled(const ol_prox *prox, double *x, const double *steps) {
  if (ol_prox_is_set(prox)) {
    ol_project(prox, x, steps);
    return;
  }
  for (int64_t i = 0; i < prox->size; i++)
    x[i] = soft_threshold(x[i], steps[i] * prox->weights[i]) / (1 + steps[i] * prox->ridge);
}

ol_status ol_prox_value(const ol_prox *prox, const double *x, double *value, ol_error *err) {
  if (prox->form == OL_PROX_CUSTOM)
    return prox->custom_value(prox, x, value, err);
  *value = prox->form == OL_PROX_L1 ? l1_value(prox, x)
           : prox->form == OL_PROX_GROUP_L2
               ? ol_dot(prox->group_count, prox->weights, group_norms(prox, x))
               : 0;
  return OL_OK;
}

/* Separable forms have formulas in which a gradient far smaller than x is not rounded away. */
ol_status ol_prox_mapping(const ol_prox *prox, int64_t n, const double *x, const double *g,
                          double step, double *mapping, ol_error *err) {
  if (prox->form == OL_SET_BOX) {
    for (int64_t i = 0; i < prox->size; i++) {
      double most = (x[i] - prox->low[i]) / step, least = (x[i] - prox->high[i]) / step;
      mapping[i] = g[i] > most ? most : g[i] < least ? least : g[i];
    }
  } else if (prox->form == OL_PROX_L1) {
    for (int64_t i = 0; i < prox->size; i++) {
      double pull = x[i] / step - g[i], weight = prox->weights[i];
      mapping[i] = fabs(pull) <= weight ? x[i] / step
                                        : (g[i] + copysign(weight, pull) + prox->ridge * x[i]) /
                                              (1 + step * prox->ridge);
    }
  } else {
    ol_combine(n, 1, x, -step, g, mapping);
    OL_TRY(ol_prox_apply(prox, mapping, step, err));
    ol_subtract(n, x, mapping, mapping);
    ol_scale(n, 1 / step, mapping, mapping);
  }
  ol_copy(n - prox->size, g + prox->size, mapping + prox->size);
  return OL_OK;
}
