#include "curvature/balance.h"

#include "kernels/vector.h"
#include "linalg/product.h"

#include <math.h>

enum { MAX_SWEEPS = 20, SAMPLED_SWEEPS = 3, SAMPLES = 4 };
static const double MILD_SPREAD = 16;

/* The power of two that brings `size` near 1 when it is applied twice. */
static double inverse_root(double size) { return size > 0 ? ldexp(1, -ilogb(size) / 2) : 1; }

static void scale_both_sides(int64_t n, const double *factors, double *matrix) {
  for (int64_t i = 0; i < n; i++)
    for (int64_t j = 0; j < n; j++)
      matrix[i * n + j] = matrix[i * n + j] * factors[i] * factors[j];
}

void ol_balance_like(const ol_balanced_form *balanced, double *matrix) {
  scale_both_sides(balanced->size, balanced->units, matrix);
}

/* Ruiz's iteration (2001). Gives the ratio of the largest unit to the smallest. */
static double equilibrate(ol_balanced_form *b) {
  int64_t n = b->size;
  double *factors = b->values, least = INFINITY, most = 0;
  for (int sweep = 0; sweep < MAX_SWEEPS; sweep++) {
    bool changed = false;
    for (int64_t i = 0; i < n; i++) {
      factors[i] = inverse_root(ol_max_abs(n, b->matrix + i * n));
      b->units[i] *= factors[i];
      changed = changed || factors[i] != 1;
    }
    if (!changed)
      break;
    scale_both_sides(n, factors, b->matrix);
  }
  for (int64_t i = 0; i < n; i++)
    if (!b->empty[i]) {
      least = fmin(least, b->units[i]);
      most = fmax(most, b->units[i]);
    }
  return most / least;
}

ol_status ol_balance(int64_t n, const double *hessian, bool uniform, ol_pool *pool,
                     ol_balanced_form *out, ol_error *err) {
  *out = (ol_balanced_form){.size = n,
                            .hessian = hessian,
                            .units = ol_pool_doubles(pool, n),
                            .empty = ol_pool_take(pool, n, sizeof(bool)),
                            .matrix = ol_pool_take_raw(pool, n * n, sizeof(double)),
                            .values = ol_pool_doubles(pool, n),
                            .scratch = out->scratch};
  OL_TRY(ol_pool_check(pool, err));
  double overall = inverse_root(ol_max_abs(n * n, hessian));
  for (int64_t i = 0; i < n; i++) {
    out->empty[i] = ol_max_abs(n, hessian + i * n) == 0;
    out->units[i] = out->empty[i] ? overall : 1;
  }
  ol_copy(n * n, hessian, out->matrix);
  out->uniform = uniform || equilibrate(out) <= MILD_SPREAD;
  if (out->uniform) {
    ol_fill(n, overall, out->units);
    ol_copy(n * n, hessian, out->matrix);
    ol_balance_like(out, out->matrix);
  }
  return OL_OK;
}

ol_status ol_unbalanced_eigenpairs(ol_balanced_form *balanced, double *values, double *vectors,
                                   ol_error *err) {
  int64_t n = balanced->size;
  if (!balanced->uniform)
    return ol_eigh_rows(n, balanced->hessian, values, vectors, &balanced->scratch, err);
  for (int64_t i = 0; i < n; i++)
    values[i] = balanced->values[i] / balanced->units[i] / balanced->units[i] + 0; /* not -0 */
  if (vectors)
    ol_copy(n * n, balanced->vectors, vectors);
  return OL_OK;
}

ol_status ol_refine_small_eigenvalues(ol_balanced_form *balanced, double *values, double *work,
                                      ol_error *err) {
  int64_t n = balanced->size, negative = 0;
  double *weighted = work, *inverse = work + n * n, *reciprocals = inverse + n * n;
  for (int64_t i = 0; i < n; i++) {
    ol_scale(n, 1 / balanced->values[i], balanced->vectors + i * n, weighted + i * n);
    negative += balanced->values[i] < 0;
  }
  ol_gemm(OL_FLOAT64, true, false, n, n, n, balanced->vectors, n, weighted, n, false, inverse, n);
  for (int64_t i = 0; i < n; i++)
    for (int64_t j = 0; j < i; j++)
      inverse[j * n + i] = inverse[i * n + j];
  ol_balance_like(balanced, inverse);
  if (!ol_all_finite(n * n, inverse))
    return OL_OK;
  OL_TRY(ol_eigh_rows(n, inverse, reciprocals, NULL, &balanced->scratch, err));
  /* Each eigenvalue comes from the matrix in which it is relatively larger. */
  double largest = ol_max_abs(n, values), inverse_largest = ol_max_abs(n, reciprocals);
  for (int64_t i = 0; i < n; i++) {
    double reciprocal = reciprocals[i < negative ? negative - 1 - i : n - 1 - (i - negative)];
    if (fabs(reciprocal) / inverse_largest > fabs(values[i]) / largest)
      values[i] = 1 / reciprocal;
    values[i] = copysign(values[i], balanced->values[i]);
    for (int64_t j = i; j > 0 && values[j] < values[j - 1]; j--) {
      double larger = values[j - 1];
      values[j - 1] = values[j];
      values[j] = larger;
    }
  }
  return OL_OK;
}

static void apply_units(const ol_balanced_products *balanced, const double *v, double *out) {
  for (int64_t i = 0; i < balanced->hessian.size; i++)
    out[i] = balanced->units[i] * v[i];
}

static ol_status apply_balanced(void *context, const double *v, double *product, ol_error *err) {
  const ol_balanced_products *balanced = context;
  apply_units(balanced, v, balanced->scaled);
  OL_TRY(balanced->hessian.apply(balanced->hessian.context, balanced->scaled, product, err));
  apply_units(balanced, product, product);
  return OL_OK;
}

ol_operator ol_balanced_operator(ol_balanced_products *balanced) {
  return (ol_operator){balanced->hessian.size, apply_balanced, balanced, balanced->hessian.noise};
}

/* An entry of a product with random signs is about as large as its row. The signs' sizes differ a
 * little, or a row such as (1, -1) would often give 0. */
static ol_status sample_rows(ol_balanced_products *balanced, double *sizes, ol_error *err) {
  int64_t n = balanced->hessian.size;
  double *signs = sizes + n, *product = signs + n;
  ol_fill(n, 0, sizes);
  for (int sample = 0; sample < SAMPLES; sample++) {
    ol_rng_fill_uniform(balanced->rng, n, signs);
    for (int64_t i = 0; i < n; i++)
      signs[i] += signs[i] < 0.5 ? -1 : 0;
    OL_TRY(apply_balanced(balanced, signs, product, err));
    for (int64_t i = 0; i < n; i++)
      sizes[i] = fmax(sizes[i], fabs(product[i]));
  }
  return OL_OK;
}

ol_status ol_balance_products(ol_balanced_products *balanced, double *work, bool *uneven,
                              ol_error *err) {
  int64_t n = balanced->hessian.size;
  double *units = balanced->units;
  ol_fill(n, 1, units);
  *uneven = true;
  for (int sweep = 0; sweep < SAMPLED_SWEEPS && *uneven; sweep++) {
    OL_TRY(sample_rows(balanced, work, err));
    for (int64_t i = 0; i < n; i++)
      units[i] *= isfinite(work[i]) ? inverse_root(work[i]) : 1;
    *uneven = ol_most(n, units) > MILD_SPREAD * ol_least(n, units);
  }
  return OL_OK;
}
