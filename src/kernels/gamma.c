#include "kernels/gamma.h"

#include <math.h>

double ol_log_gamma(double x) {
  int sign;
  return lgamma_r(x, &sign);
}

/* For x > 0, the sum of order! / (x + k)^(order + 1) over k >= 0, which for order 0 stands for
 * minus the digamma function: the first terms as they are, and the rest by Euler-Maclaurin. */
static double sum_of_powers(int order, double x) {
  static const double bernoulli[] = {1. / 6,  -1. / 30,     1. / 42, -1. / 30,
                                     5. / 66, -691. / 2730, 7. / 6};
  double sum = 0, factorial = 1;
  for (int k = 2; k <= order; k++)
    factorial *= k;
  while (x < 12 + 2 * order) {
    sum += pow(x, -order - 1);
    x++;
  }
  double term = pow(x, -order - 1);
  sum += (order == 0 ? -log(x) : pow(x, -order) / order) + term / 2;
  term *= (order + 1) / (2 * x);
  for (int k = 1; k <= (int)(sizeof bernoulli / sizeof *bernoulli); k++) {
    sum += bernoulli[k - 1] * term;
    term *= (order + 2 * k) * (order + 2 * k + 1) / ((2 * k + 1) * (2 * k + 2) * x * x);
  }
  return factorial * sum;
}

double ol_polygamma(int order, double x) {
  double sign = order % 2 ? 1 : -1, fraction = x - floor(x);
  if (x > 0)
    return sign * sum_of_powers(order, x);
  if (!(fraction > 0))
    return NAN;
  /* The reflection formula's cotangent has period 1, so the fraction gives it. */
  return sign * sum_of_powers(order, fraction) + sum_of_powers(order, ceil(x) - x) -
         sum_of_powers(order, 1 - x);
}
