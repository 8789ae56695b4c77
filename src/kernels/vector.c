#include "kernels/vector.h"

#include "core/threads.h"
#include "kernels/reduce.h"
#include "kernels/vector_kernels.h"

#include <math.h>

static const ol_vector_table *kernels(void) { return ol_vector_kernels(OL_FLOAT64); }

static bool is_short(int64_t n) { return n < 2 * (int64_t)OL_VECTOR_GRAIN; }

typedef struct {
  ol_vector_reduction *kernel;
  const double *a, *b;
  double shares[OL_MAX_THREADS];
} reduction;

static void reduce_share(void *context, int64_t first, int64_t last, int worker) {
  reduction *job = context;
  job->shares[worker] = job->kernel(last - first, job->a + first, job->b + first);
}

static double add(double a, double b) { return a + b; }

__attribute__((noinline)) static double reduce_long(ol_vector_reduction *kernel,
                                                    double (*join)(double, double), int64_t n,
                                                    const double *a, const double *b) {
  reduction job = {.kernel = kernel, .a = a, .b = b};
  int workers = ol_workers_for(n, OL_VECTOR_GRAIN);
  ol_parallel(workers, n, reduce_share, &job);
  double total = 0;
  for (int worker = 0; worker < workers; worker++)
    total = join(total, job.shares[worker]);
  return total;
}

static inline double reduce(ol_vector_reduction *kernel, double (*join)(double, double), int64_t n,
                            const double *a, const double *b) {
  return is_short(n) ? kernel(n, a, b) : reduce_long(kernel, join, n, a, b);
}

double ol_dot(int64_t n, const double *a, const double *b) {
  return reduce(kernels()->dot, add, n, a, b);
}

double ol_distance(int64_t n, const double *a, const double *b) {
  return sqrt(reduce(kernels()->squared_distance, add, n, a, b));
}

double ol_max_abs(int64_t n, const double *a) { return reduce(kernels()->max_abs, fmax, n, a, a); }

bool ol_all_finite(int64_t n, const double *a) {
  return reduce(kernels()->zero_if_finite, add, n, a, a) == 0;
}

static double fold(ol_fold which, int64_t n, const double *a) {
  double result;
  ol_reduce_kernels(OL_FLOAT64)->along[which](&(ol_lines){1, n, 1, .step = 1}, a, &result);
  return result;
}

double ol_sum(int64_t n, const double *a) { return fold(OL_FOLD_SUM, n, a); }
double ol_least(int64_t n, const double *a) { return fold(OL_FOLD_MIN, n, a); }
double ol_most(int64_t n, const double *a) { return fold(OL_FOLD_MAX, n, a); }

double ol_norm(int64_t n, const double *a) {
  double square = ol_dot(n, a, a);
  if (isnan(square) || (square > 0x1p-900 && square < INFINITY))
    return sqrt(square);
  double largest = ol_max_abs(n, a), scaled = 0;
  if (largest == 0 || isinf(largest))
    return largest;
  for (int64_t i = 0; i < n; i++)
    scaled += (a[i] / largest) * (a[i] / largest);
  return largest * sqrt(scaled);
}

typedef struct {
  double alpha, beta;
  const double *a, *b; /* without `b`, only a scaling */
  double *out;
} combination;

static void combine_share(void *context, int64_t first, int64_t last, int worker) {
  (void)worker;
  const combination *job = context;
  if (job->b)
    kernels()->combine(last - first, job->alpha, job->a + first, job->beta, job->b + first,
                       job->out + first);
  else
    kernels()->scale(last - first, job->alpha, job->a + first, job->out + first);
}

static inline void spread(int64_t n, combination job) {
  if (is_short(n))
    combine_share(&job, 0, n, 0);
  else
    ol_parallel(ol_workers_for(n, OL_VECTOR_GRAIN), n, combine_share, &job);
}

void ol_combine(int64_t n, double alpha, const double *a, double beta, const double *b,
                double *out) {
  spread(n, (combination){alpha, beta, a, b, out});
}

void ol_scale(int64_t n, double alpha, const double *a, double *out) {
  spread(n, (combination){.alpha = alpha, .a = a, .out = out});
}

void ol_fill(int64_t n, double value, double *out) {
  for (int64_t i = 0; i < n; i++)
    out[i] = value;
}
