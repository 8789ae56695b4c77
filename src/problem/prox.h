/* The non-smooth part h of a composite objective: a penalty, or a set (whose value is 0). */
#pragma once

#include "core/memory.h"
#include "kernels/prox_kernels.h"

typedef struct ol_prox ol_prox;

typedef enum {
  OL_PROX_L1, /* with an optional ridge: the elastic net */
  OL_PROX_GROUP_L2,
  OL_PROX_CUSTOM,
  OL_SET_BOX,
  OL_SET_BALL,
  OL_SET_L1_BALL,
  OL_SET_SIMPLEX,
  OL_SET_SPHERE,
  OL_PROX_PAIR /* the two players of a game: it counts as a set, whatever its parts are */
} ol_prox_form;

/* One penalty or set, fitted to points of one size. */
struct ol_prox {
  ol_prox_form form;
  int64_t size;          /* the leading entries that it acts on; it leaves an intercept alone */
  const double *weights; /* L1: one an entry; group L2: one a group */
  double ridge;          /* L1: adds ridge / 2 |x|^2 */
  const ol_prox *box;    /* L1: the box that x stays in as well, or NULL */
  const double *low, *high;
  double radius;        /* of a simplex, its sum */
  const double *center; /* NULL for the origin */
  const int64_t *group; /* of each entry, from 0; -1 for none */
  int64_t group_count;
  double *scratch; /* `group_count` entries */
  ol_status (*custom_apply)(const ol_prox *self, double *x, double step, ol_error *err);
  ol_status (*custom_value)(const ol_prox *self, const double *x, double *value, ol_error *err);
  /* Of a pair, for the entries before `split` and the rest; either may be NULL. Of a custom penalty
   * from ol_prox_within, the penalty and the set. */
  const ol_prox *parts[2];
  int64_t split;
};

static inline bool ol_prox_is_set(const ol_prox *prox) { return prox->form >= OL_SET_BOX; }

/* The box that x stays in, or NULL. `prox` may be NULL. */
static inline const ol_prox *ol_prox_box(const ol_prox *prox) {
  return !prox || prox->form == OL_SET_BOX ? prox : prox->box;
}

/* The sign of entry i, which is x with the slope g; at 0, the sign that it would leave to. */
static inline double ol_prox_side(const ol_prox *prox, int64_t i, double x, double g) {
  if (x != 0)
    return x > 0 ? 1 : -1;
  if (prox->box && (prox->box->low[i] == 0 || prox->box->high[i] == 0))
    return prox->box->low[i] == 0 ? 1 : -1;
  return g <= 0 ? 1 : -1;
}

/* Makes `both` the sum of a penalty and a set, which must outlive it. Fails if its prox is unknown.
 */
ol_status ol_prox_within(const ol_prox *penalty, const ol_prox *set, ol_prox *both, ol_error *err);

/* Replaces x by the minimizer of step h(u) + |u - x|^2 / 2: for a set, the projection. */
ol_status ol_prox_apply(const ol_prox *prox, double *x, double step, ol_error *err);
/* The same with a positive step for each entry, as adaptive methods need. For L1 and the sets. */
void ol_prox_apply_scaled(const ol_prox *prox, double *x, const double *steps);
ol_status ol_prox_value(const ol_prox *prox, const double *x, double *value, ol_error *err);

/* Whether h is a sum over single entries. */
static inline bool ol_prox_is_separable(const ol_prox *prox) {
  if (prox->form == OL_PROX_PAIR)
    return (!prox->parts[0] || ol_prox_is_separable(prox->parts[0])) &&
           (!prox->parts[1] || ol_prox_is_separable(prox->parts[1]));
  return prox->form == OL_PROX_L1 || prox->form == OL_SET_BOX;
}

/* The gradient mapping (x - prox(x - step g)) / step, which is 0 just at stationary points.
 * Without a `prox` it is g. */
ol_status ol_prox_mapping(const ol_prox *prox, int64_t n, const double *x, const double *g,
                          double step, double *mapping, ol_error *err);

/* A pass over the entries that it acts on, with its own bounds, weights and ridge. */
static inline ol_prox_totals ol_prox_pass_over(const ol_prox *prox, ol_prox_pass pass,
                                               ol_prox_job *job) {
  job->low = prox->low;
  job->high = prox->high;
  job->weights = prox->weights;
  job->ridge = prox->ridge;
  return ol_run_prox_pass(pass, prox->size, job);
}

/* Projects onto the set that `prox` is or has, if any, in the metric of `steps` unless that is
 * NULL. `prox` may be NULL. */
void ol_project(const ol_prox *prox, double *x, const double *steps);
/* Turns a small change of x into that of its projection, which is `projected`. Not for a pair. */
void ol_project_change(const ol_prox *set, const double *x, const double *projected,
                       double *change);

/* Group L2: the norm of each group of x, in the prox's scratch. */
const double *ol_group_norms(const ol_prox *prox, const double *x);
