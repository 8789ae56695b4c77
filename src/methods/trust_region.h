#pragma once

#include "solve/method.h"

/* A stage for least squares without a matrix: the trust-region method on products with J'J. */
extern const ol_method ol_gauss_newton_region;
