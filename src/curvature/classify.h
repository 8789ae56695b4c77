/* What kind of point x is, from the derivatives there. */
#pragma once

#include "problem/problem.h"
#include "problem/prox.h"

#include <math.h>

typedef enum {
  OL_POINT_MINIMUM,
  OL_POINT_MAXIMUM,
  OL_POINT_SADDLE,
  OL_POINT_DEGENERATE, /* the derivatives do not decide */
  OL_POINT_NONSTATIONARY
} ol_point_kind;

extern const char *const ol_point_kind_names[];

typedef struct {
  double tol;   /* x is stationary if |g| <= tol; NAN: judged by the scales of the problem */
  double delta; /* eigenvalues within it count as zero; NAN: from rounding and the gradient left */
  bool stationary;    /* the caller has found x stationary, whatever `tol` says */
  bool doubts_slopes; /* but only as far as rounding lets it tell, so values may prove otherwise */
  /* Past OL_DENSE_LIMIT unknowns, or with `matrix_free`, only Hessian-vector products are used: at
   * most `max_products` (0 for a generous default). If they run out, the kind is degenerate. */
  bool matrix_free;
  int64_t max_products;
  bool verdict_only;   /* spend no products on refining the extreme eigenvalues */
  const ol_prox *prox; /* a set or penalty: only the moves that it leaves open count; or NULL */
} ol_classify_options;

#define OL_CLASSIFY_DEFAULTS ((ol_classify_options){.tol = NAN, .delta = NAN})

enum { OL_DENSE_LIMIT = 2500 };

/* It starts as {0}. What was not computed is NAN, -1 or NULL. */
typedef struct {
  ol_point_kind kind;
  int order;          /* 3 if a cubic term on the null space decided, and otherwise 2 */
  bool second_order;  /* stationary, with no eigenvalue below -delta */
  int64_t free_count; /* of directions that are open, and of `eigenvalues` */
  int64_t index, nullity;
  double delta, lambda_min, lambda_max, grad_norm;
  double *direction; /* downhill, of unit length, with an entry for each unknown */
  double *eigenvalues;
  const char *note; /* why there is no verdict, if something stood in the way */
  bool not_finite;  /* what stood in the way is a value or derivative that is not finite */
  ol_pool memory;
} ol_classification;

/* Releases what `out` held, then fills it. Derivatives that are not finite are no failure: they
 * give a `note`. The evaluations are counted in `problem->evals`. */
ol_status ol_classify(ol_problem *problem, const double *x, const ol_classify_options *options,
                      ol_classification *out, ol_error *err);

void ol_classification_release(ol_classification *classification);
