/* The non-smooth part h of a composite objective: a penalty, or a set (whose value is 0). */
#pragma once

#include "core/memory.h"

typedef struct ol_prox ol_prox;

typedef enum {
  OL_PROX_L1, /* with an optional ridge: the elastic net */
  OL_PROX_GROUP_L2,
  OL_PROX_CUSTOM,
  OL_SET_BOX,
  OL_SET_BALL,
  OL_SET_L1_BALL,
  OL_SET_SIMPLEX,
  OL_SET_SPHERE
} ol_prox_form;

/* One penalty or set, fitted to points of one size. */
struct ol_prox {
  ol_prox_form form;
  int64_t size; /* the leading entries that it acts on; it leaves an intercept alone */
  ol_status (*apply)(const ol_prox *self, double *x, double step, ol_error *err);
  ol_status (*value)(const ol_prox *self, const double *x, double *value, ol_error *err);

  const double *weights; /* L1: one an entry; group L2: one a group */
  double ridge;          /* L1: adds ridge / 2 |x|^2 */
  const double *low, *high;
  double radius;
  const double *center; /* NULL for the origin */
  const int64_t *group; /* of each entry, from 0; -1 for none */
  int64_t group_count;
  double *scratch; /* `size` entries */
};

static inline bool ol_prox_is_set(const ol_prox *prox) { return prox->form >= OL_SET_BOX; }

/* Replaces x by the minimizer of step h(u) + |u - x|^2 / 2: for a set, the projection. */
static inline ol_status ol_prox_apply(const ol_prox *prox, double *x, double step, ol_error *err) {
  return prox->apply(prox, x, step, err);
}
