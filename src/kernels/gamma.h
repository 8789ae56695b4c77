/* The logarithm of the gamma function's magnitude, and its derivatives. */
#pragma once

/* Safe on any thread, which lgamma is not. */
double ol_log_gamma(double x);

/* Derivative number `order` + 1 of that. NaN at the poles 0, -1, -2, ... */
double ol_polygamma(int order, double x);
