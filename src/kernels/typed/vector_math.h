/* Tells the compiler which functions glibc's libmvec has in vector form. glibc says so itself
 * only under -ffast-math. */
#pragma once

#include "kernels/typed/variant.h"

#if defined __AVX2__ && !defined __clang__
#define UNARY(name)                                                                                \
  __attribute__((simd("notinbranch"))) double(name)(double);                                       \
  __attribute__((simd("notinbranch"))) float(name##f)(float);
#define BINARY(name)                                                                               \
  __attribute__((simd("notinbranch"))) double(name)(double, double);                               \
  __attribute__((simd("notinbranch"))) float(name##f)(float, float);
/* clang-format off */
UNARY(exp) UNARY(log) UNARY(sin) UNARY(cos)
#if __GLIBC_PREREQ(2, 35)
UNARY(log1p) UNARY(expm1) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan) UNARY(sinh) UNARY(cosh)
UNARY(tanh) UNARY(erf) BINARY(atan2)
#endif
/* clang-format on */
#undef UNARY
#undef BINARY
#endif
