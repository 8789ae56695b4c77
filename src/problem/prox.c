/* Penalties, and what penalties and sets have in common. */
#include "problem/prox.h"

#include "kernels/vector.h"

#include <math.h>

static double l1_value(const ol_prox *l1, const double *x) {
  double sum = ol_prox_pass_over(l1, OL_PASS_L1_VALUE, &(ol_prox_job){.x = x}).first;
  return l1->ridge ? sum + l1->ridge / 2 * ol_dot(l1->size, x, x) : sum;
}

const double *ol_group_norms(const ol_prox *prox, const double *x) {
  double *norms = prox->scratch;
  bool in_range = true; /* of the squares */
  ol_fill(prox->group_count, 0, norms);
  for (int64_t i = 0; i < prox->size; i++)
    if (prox->group[i] >= 0) {
      norms[prox->group[i]] += x[i] * x[i];
      in_range &= (x[i] == 0) | ((fabs(x[i]) > 1e-145) & (fabs(x[i]) < 1e145));
    }
  for (int64_t k = 0; k < prox->group_count; k++)
    norms[k] = in_range ? sqrt(norms[k]) : 0;
  for (int64_t i = 0; !in_range && i < prox->size; i++)
    if (prox->group[i] >= 0)
      norms[prox->group[i]] = hypot(norms[prox->group[i]], x[i]);
  return norms;
}

static void apply_group_l2(const ol_prox *prox, double *x, double step) {
  const double *norms = ol_group_norms(prox, x);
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
    ol_prox_pass_over(prox, OL_PASS_THRESHOLD, &(ol_prox_job){.x = x, .step = step, .out = x});
  else if (prox->form == OL_PROX_GROUP_L2)
    apply_group_l2(prox, x, step);
  ol_project(prox, x, NULL);
  return OL_OK;
}

void ol_prox_apply_scaled(const ol_prox *prox, double *x, const double *steps) {
  if (prox->form == OL_PROX_L1)
    ol_prox_pass_over(prox, OL_PASS_THRESHOLD, &(ol_prox_job){.x = x, .steps = steps, .out = x});
  ol_project(prox, x, steps);
}

/* The second player maximizes, so its penalty counts against the value. */
static ol_status pair_value(const ol_prox *pair, const double *x, double *value, ol_error *err) {
  double penalties[2] = {0};
  for (int i = 0; i < 2; i++)
    if (pair->parts[i])
      OL_TRY(ol_prox_value(pair->parts[i], x + i * pair->split, &penalties[i], err));
  *value = penalties[0] - penalties[1];
  return OL_OK;
}

ol_status ol_prox_value(const ol_prox *prox, const double *x, double *value, ol_error *err) {
  if (prox->form == OL_PROX_PAIR)
    return pair_value(prox, x, value, err);
  if (prox->form == OL_PROX_CUSTOM)
    return prox->custom_value(prox, x, value, err);
  *value = prox->form == OL_PROX_L1 ? l1_value(prox, x)
           : prox->form == OL_PROX_GROUP_L2
               ? ol_dot(prox->group_count, prox->weights, ol_group_norms(prox, x))
               : 0;
  return OL_OK;
}

ol_status ol_prox_mapping(const ol_prox *prox, int64_t n, const double *x, const double *g,
                          double step, double *mapping, ol_error *err) {
  if (!prox) {
    ol_copy(n, g, mapping);
    return OL_OK;
  }
  if (prox->form == OL_PROX_PAIR) {
    int64_t split = prox->split;
    OL_TRY(ol_prox_mapping(prox->parts[0], split, x, g, step, mapping, err));
    return ol_prox_mapping(prox->parts[1], n - split, x + split, g + split, step, mapping + split,
                           err);
  }
  if (ol_prox_is_separable(prox)) {
    ol_prox_pass_over(prox, prox->form == OL_SET_BOX ? OL_PASS_BOX_MAPPING : OL_PASS_L1_MAPPING,
                      &(ol_prox_job){.x = x, .g = g, .step = step, .out = mapping});
  } else {
    ol_combine(n, 1, x, -step, g, mapping);
    OL_TRY(ol_prox_apply(prox, mapping, step, err));
    ol_subtract(n, x, mapping, mapping);
    ol_scale(n, 1 / step, mapping, mapping);
  }
  ol_copy(n - prox->size, g + prox->size, mapping + prox->size);
  if (prox->box)
    ol_prox_pass_over(prox->box, OL_PASS_BOX_MAPPING,
                      &(ol_prox_job){.x = x, .g = mapping, .step = step, .out = mapping});
  return OL_OK;
}
