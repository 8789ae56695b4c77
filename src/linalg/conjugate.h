/* Conjugate gradients on (H + shift I) x = b. They keep no basis, so a product costs them a few
 * passes over a vector, and they never restart: this suits what takes thousands of products. */
#pragma once

#include "linalg/lanczos.h"

typedef struct {
  double shift;
  double reduction; /* of the residual's norm, at which the system counts as solved */
  double longest;   /* it stops once x is longer than this, for b of unit length */
  int64_t max_products;
} ol_conjugate_request;

/* b is the next vector of `lanczos`, which gets the products on its count. The next vector becomes
 * what is new in x, or in the first direction along which the matrix does not curve up.
 *
 * While all directions curve up, b's part along an eigenvalue at or below -shift cannot shrink. So
 * `*solved` also shows that such parts were below `reduction`. */
ol_status ol_conjugate_gradients(ol_lanczos *lanczos, const ol_conjugate_request *request,
                                 bool *solved, ol_error *err);
