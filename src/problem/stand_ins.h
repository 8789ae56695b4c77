/* Derivatives that a kind of problem lacks, from those that it has. Differences are central. That
 * for the gradient is in problem.h. */
#pragma once

#include "problem/problem.h"

/* H v, or, given `u`, the vector T(u, v, .). */
ol_status ol_product_by_differences(ol_problem *problem, const double *x, const double *u,
                                    const double *v, double *product, ol_error *err);
ol_status ol_hvp_by_hessian(ol_problem *problem, const double *x, const double *v, double *product,
                            ol_error *err);
ol_status ol_hessian_by_products(ol_problem *problem, const double *x, double *hessian,
                                 ol_error *err);
