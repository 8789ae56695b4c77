/* The moves that a set or a penalty leaves open at a point, along which the objective is smooth. */
#pragma once

#include "problem/prox.h"

typedef enum {
  OL_FREE,
  OL_HELD,       /* a bound or a kink holds it, with some force */
  OL_ONLY_RISES, /* on a bound or a kink that bears no force */
  OL_ONLY_FALLS
} ol_freedom;

typedef struct {
  const ol_prox *prox;
  ol_freedom *freedom;
  double *slope;   /* of the L1 penalty */
  double *normal;  /* the outward unit normal of an active constraint, or NULL */
  double bend;     /* that constraint's curvature: 1 / radius on a sphere, 0 on a plane */
  bool can_rise;   /* some move off the face leads uphill */
  double *squares; /* scratch: two entries for each group */
} ol_face;

/* `g` is the gradient of the smooth part. Fails if x is outside the set. */
ol_status ol_face_at(const ol_prox *prox, int64_t n, const double *x, const double *g,
                     double epsilon, ol_pool *pool, ol_face *face, ol_error *err);

/* Adds the penalty's gradient at x to `out`, or, given v, its Hessian times v. */
void ol_face_add_penalty(const ol_face *face, const double *x, const double *v, double *out);
