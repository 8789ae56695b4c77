/* A penalty within a set. The prox of their sum is known where it is one after the other (Yu,
 * 2013).
 */
#include "problem/prox.h"

#include <math.h>

static bool bounds_only_signs(const ol_prox *box) {
  for (int64_t i = 0; i < box->size; i++)
    if ((box->low[i] != 0 && !isinf(box->low[i])) || (box->high[i] != 0 && !isinf(box->high[i])))
      return false;
  return true;
}

static bool compose(const ol_prox *penalty, const ol_prox *set) {
  bool is_round = set->form == OL_SET_BALL && !set->center;
  if (penalty->form == OL_PROX_GROUP_L2)
    return is_round || (set->form == OL_SET_BOX && bounds_only_signs(set));
  /* A ridge that skips an intercept would change the metric of the projection. */
  return penalty->form == OL_PROX_L1 && (is_round || set->form == OL_SET_L1_BALL) &&
         (penalty->ridge == 0 || penalty->size == set->size);
}

static ol_status apply(const ol_prox *self, double *x, double step, ol_error *err) {
  const ol_prox *set = self->parts[1];
  if (set->form == OL_SET_BOX)
    ol_project(set, x, NULL);
  OL_TRY(ol_prox_apply(self->parts[0], x, step, err));
  ol_project(set, x, NULL);
  return OL_OK;
}

static ol_status value(const ol_prox *self, const double *x, double *sum, ol_error *err) {
  return ol_prox_value(self->parts[0], x, sum, err);
}

ol_status ol_prox_within(const ol_prox *penalty, const ol_prox *set, ol_prox *both, ol_error *err) {
  if (penalty->form == OL_PROX_L1 && set->form == OL_SET_BOX) {
    *both = *penalty;
    both->box = set;
    return OL_OK;
  }
  if (!compose(penalty, set))
    return ol_fail(err, OL_INVALID,
                   "a run takes both a `prox` and a `set` only as l1 or elastic_net with a box, an "
                   "l1_ball or a ball around 0, or as group_l2 with such a ball or a box of signs; "
                   "ol.prox.custom can combine others");
  *both = (ol_prox){.form = OL_PROX_CUSTOM,
                    .size = set->size,
                    .custom_apply = apply,
                    .custom_value = value,
                    .parts = {penalty, set}};
  return OL_OK;
}
