#include "curvature/spectrum.h"

#include "curvature/classify.h"
#include "kernels/vector.h"
#include "linalg/eigenpairs.h"
#include "linalg/product.h"

#include <inttypes.h>

/* Up to the first size the whole Hessian is as cheap as Lanczos; past the second it is refused. */
enum { ALWAYS_DENSE = 200, LARGEST_DENSE = 20000 };

static ol_status by_hessian(ol_site *site, const ol_spectrum_options *options, ol_scratch *scratch,
                            ol_spectrum *out, ol_error *err) {
  int64_t n = site->size, count = out->count, first = options->which ? n - count : 0;
  if (n > LARGEST_DENSE)
    return ol_fail(err, OL_INVALID,
                   "the whole Hessian of %" PRId64 " unknowns is too large (the limit is %d): ask "
                   "for a few eigenvalues with `k`, or use ol.spectral_density",
                   n, LARGEST_DENSE);
  ol_pool *pool = &site->memory;
  double *hessian = ol_pool_take_raw(pool, n * n, sizeof(double));
  double *values = ol_pool_doubles(pool, n);
  double *vectors = options->vectors ? ol_pool_take_raw(pool, n * n, sizeof(double)) : NULL;
  double *images = options->vectors ? ol_pool_take_raw(pool, count * n, sizeof(double)) : NULL;
  out->residuals = options->vectors ? ol_pool_doubles(pool, count) : NULL;
  OL_TRY(ol_pool_check(pool, err));
  OL_TRY(ol_hessian(site->problem, site->x, hessian, err));
  OL_TRY(ol_check_finite("the Hessian", n, n, hessian, err));
  OL_TRY(ol_eigh_rows(n, hessian, values, vectors, scratch, err));
  out->values = values + first;
  if (!vectors)
    return OL_OK;
  out->vectors = vectors + first * n;
  ol_gemm(OL_FLOAT64, false, false, count, n, n, out->vectors, n, hessian, n, false, images, n);
  for (int64_t i = 0; i < count; i++) {
    ol_axpy(n, -out->values[i], out->vectors + i * n, images + i * n);
    out->residuals[i] = ol_norm(n, images + i * n);
  }
  return OL_OK;
}

/* Copies the pairs out, with residuals measured by one more product each. */
static ol_status collect(ol_site *site, const ol_spectrum_options *options, ol_lanczos *lanczos,
                         ol_spectrum *out, ol_error *err) {
  int64_t n = site->size, count = out->count;
  ol_pool *pool = &site->memory;
  out->values = ol_pool_doubles(pool, count);
  out->residuals = ol_pool_doubles(pool, count);
  out->vectors = options->vectors ? ol_pool_take_raw(pool, count * n, sizeof(double)) : NULL;
  OL_TRY(ol_pool_check(pool, err));
  double *image = ol_lanczos_vector(lanczos, count);
  for (int64_t i = 0; i < count; i++) {
    int64_t to = options->which ? count - 1 - i : i;
    const double *vector = ol_lanczos_vector(lanczos, i);
    double value = lanczos->values[i];
    OL_TRY(lanczos->matrix.apply(lanczos->matrix.context, vector, image, err));
    ol_axpy(n, -value, vector, image);
    double residual = out->residuals[to] = ol_norm(n, image);
    out->values[to] = options->which ? 0 - value : value;
    if (out->vectors)
      ol_copy(n, vector, out->vectors + to * n);
    double allowed = options->tol * ol_max_abs(count, lanczos->values);
    if (!(residual <= 4 * allowed + sqrt(site->noise) * lanczos->norm))
      return ol_fail(err, OL_NUMERIC,
                     "the eigenvalue %g did not converge: its residual is %.2g, so the "
                     "Hessian-vector product is not symmetric, or not the same at each call",
                     out->values[to], residual);
  }
  return OL_OK;
}

/* `*settled` is false, with `err` saying why, if the products ran out. */
static ol_status by_products(ol_site *site, const ol_spectrum_options *options, int64_t products,
                             ol_lanczos *lanczos, ol_spectrum *out, bool *settled, ol_error *err) {
  ol_site_hessian binding = {site, options->which ? -1 : 1, 0};
  ol_operator hessian = ol_site_operator(&binding);
  OL_TRY(ol_lanczos_init(lanczos, site->size, ol_eigen_capacity(site->size, out->count), err));
  ol_lanczos_reset(lanczos, &hessian);
  ol_eigen_request request = {
      .count = out->count, .tolerance = options->tol, .max_products = products};
  ol_eigen_outcome outcome;
  OL_TRY(ol_lowest_eigenpairs(lanczos, &request, &outcome, err));
  *settled = outcome.settled;
  if (outcome.settled)
    return collect(site, options, lanczos, out, err);
  return ol_fail(err, OL_NUMERIC,
                 "the eigenvalues did not converge in %" PRId64 " products (the %s is near %g, and "
                 "residuals reach %.2g): raise `tol` or `max_products`",
                 lanczos->products, options->which ? "largest" : "smallest",
                 binding.sign * lanczos->values[0], outcome.residual);
}

ol_status ol_compute_spectrum(ol_site *site, const ol_spectrum_options *options, ol_spectrum *out,
                              ol_error *err) {
  int64_t n = site->size, products = options->max_products;
  *out = (ol_spectrum){.count = options->k < 0 ? n : options->k};
  if (out->count > n)
    return ol_fail(err, OL_INVALID, "k is %" PRId64 ", but there are only %" PRId64 " eigenvalues",
                   out->count, n);
  if (options->matrix_free || (n > ALWAYS_DENSE && out->count <= n / 16)) {
    /* Where the whole Hessian is affordable, Lanczos gets no more than that would cost. */
    bool can_fall_back = !options->matrix_free && products < 0 && n <= OL_DENSE_LIMIT;
    if (products < 0)
      products = can_fall_back ? n : ol_default_products(n) + 100 * out->count;
    ol_lanczos lanczos = {0};
    bool settled = true;
    ol_status status = by_products(site, options, products, &lanczos, out, &settled, err);
    ol_lanczos_free(&lanczos);
    if (settled || !can_fall_back)
      return status;
  }
  ol_scratch scratch = {0};
  ol_status status = by_hessian(site, options, &scratch, out, err);
  ol_scratch_free(&scratch);
  return status;
}
