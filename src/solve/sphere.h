/* For the methods with OL_TAKES_SPHERE, which step in the tangent space and then project. Without a
 * sphere, each of these gives what it would in all of space. */
#pragma once

#include "linalg/operator.h"
#include "solve/method.h"

static inline bool ol_run_follows_sphere(const ol_run *run) {
  return run->prox && (run->flags & OL_TAKES_SPHERE);
}

/* Writes what is 0 just at stationary points: the tangent part of the gradient for such a method,
 * and for any other the gradient mapping with this step. */
ol_status ol_run_residual(const ol_run *run, const ol_iterate *point, double step, double *residual,
                          ol_error *err);
/* The slope at an evaluated point along the tangent part of `direction`. */
double ol_slope_along(const ol_run *run, const ol_iterate *point, const double *direction);

/* The derivatives at `here`. The gradient is `here.g` itself, or is written to `room`. The normal
 * is an eigenvector of the Hessian, with an eigenvalue that is not negative, so no step follows it.
 */
const double *ol_local_gradient(const ol_run *run, double *room);
ol_status ol_local_hessian(ol_run *run, double *hessian, ol_error *err);
/* It follows `here` from product to product. */
ol_operator ol_local_operator(ol_run *run);
