/* Dense vectors of doubles. Long ones are split over the threads. An output may be one of the
 * inputs, but may not overlap one otherwise. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The entries that make another thread worth its start, in a loop of a few operations. */
enum { OL_VECTOR_GRAIN = 1 << 14 };

double ol_dot(int64_t n, const double *a, const double *b);
/* Euclidean. Neither overflows nor underflows on the way. */
double ol_norm(int64_t n, const double *a);
/* |a - b|, without ol_norm's care for extreme scales. */
double ol_distance(int64_t n, const double *a, const double *b);
/* Passes over NaN. */
double ol_max_abs(int64_t n, const double *a);
bool ol_all_finite(int64_t n, const double *a);
double ol_sum(int64_t n, const double *a);
/* Of at least one entry. NaN is the extreme. */
double ol_least(int64_t n, const double *a);
double ol_most(int64_t n, const double *a);

/* out = alpha a + beta b */
void ol_combine(int64_t n, double alpha, const double *a, double beta, const double *b,
                double *out);
/* out = alpha a */
void ol_scale(int64_t n, double alpha, const double *a, double *out);
void ol_fill(int64_t n, double value, double *out);

/* y += alpha x */
static inline void ol_axpy(int64_t n, double alpha, const double *x, double *y) {
  ol_combine(n, alpha, x, 1, y, y);
}

/* out = a - b */
static inline void ol_subtract(int64_t n, const double *a, const double *b, double *out) {
  ol_combine(n, 1, a, -1, b, out);
}

static inline void ol_copy(int64_t n, const double *from, double *to) {
  memmove(to, from, (size_t)n * sizeof *to);
}
