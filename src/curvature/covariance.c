/* From the singular values of J with its columns scaled to unit length: J'J would square the
 * condition number, and without scaling the rank would depend on the parameters' units. A
 * likelihood's Hessian stands in the place of J'J, and its eigenvalues give the same factors. */
#include "curvature/covariance.h"

#include "curvature/classify.h"
#include "kernels/vector.h"
#include "linalg/dense.h"
#include "linalg/product.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#define FARTHEST_FROM_MINIMUM 0.1 /* standard errors */

typedef struct {
  int64_t n, m, k;
  double *r, *columns, *lengths;
  double *u, *s, *vt; /* of J', so a row of `u` belongs to a parameter */
} fit;

static ol_status decompose(ol_problem *problem, const double *x, fit *f, ol_error *err) {
  OL_TRY(ol_residuals(problem, x, f->r, f->columns, err));
  OL_TRY(ol_check_finite("the vector of residuals", f->m, 1, f->r, err));
  for (int64_t j = 0; j < f->n; j++) {
    double *column = f->columns + j * f->m, length = ol_norm(f->m, column);
    if (!isfinite(length))
      return ol_fail(err, OL_INVALID, "the Jacobian is not finite, in column %" PRId64, j + 1);
    f->lengths[j] = length > 0 ? length : 1;
    for (int64_t i = 0; i < f->m; i++)
      column[i] /= f->lengths[j];
  }
  ol_scratch scratch = {0};
  ol_status status = ol_svd(f->n, f->m, f->columns, f->u, f->s, f->vt, &scratch, err);
  ol_scratch_free(&scratch);
  return status;
}

static void invert(const fit *f, double deviation, double epsilon, ol_covariance *out) {
  int64_t n = f->n;
  bool has_scale = isfinite(deviation);
  for (int64_t j = 0; j < n; j++) {
    double *row = f->u + j * f->k;
    /* A parameter is determined if its axis lies in the span of the singular vectors kept. */
    bool determined = out->rank == n || 1 - ol_dot(out->rank, row, row) <= 1e3 * epsilon;
    for (int64_t i = 0; i < out->rank; i++)
      row[i] = has_scale ? row[i] / f->s[i] * (deviation / f->lengths[j]) : 0;
    out->errors[j] = determined && has_scale ? ol_norm(out->rank, row) : INFINITY;
  }
  ol_gemm(OL_FLOAT64, false, true, n, n, out->rank, f->u, f->k, f->u, f->k, false, out->matrix, n);
  ol_symmetrize(n, out->matrix);
  for (int64_t i = 0; i < n * n; i++)
    if (isinf(out->errors[i / n]) && isinf(out->errors[i % n]))
      out->matrix[i] = INFINITY;
}

ol_status ol_compute_covariance(ol_problem *problem, const double *x, ol_pool *pool,
                                ol_covariance *out, ol_error *err) {
  int64_t n = problem->size, m = problem->residual_count, k = ol_min(n, m);
  fit f = {.n = n,
           .m = m,
           .k = k,
           .r = ol_pool_doubles(pool, m),
           .columns = ol_pool_doubles(pool, m * n),
           .lengths = ol_pool_doubles(pool, n),
           .u = ol_pool_doubles(pool, n * k),
           .s = ol_pool_doubles(pool, k),
           .vt = ol_pool_doubles(pool, k * m)};
  *out = (ol_covariance){.matrix = ol_pool_doubles(pool, m ? n * n : 0),
                         .errors = ol_pool_doubles(pool, n)};
  OL_TRY(ol_pool_check(pool, err));
  OL_TRY(decompose(problem, x, &f, err));
  /* The rounding of the SVD grows with the rows; that of the Jacobian's entries does not. */
  double lost =
      8 * fmax(sqrt((double)ol_max(n, m)) * DBL_EPSILON, sqrt((double)k) * problem->epsilon);
  while (out->rank < k && f.s[out->rank] > lost * f.s[0])
    out->rank++;
  out->dof = m - out->rank;
  out->residual_deviation = out->dof > 0 ? ol_norm(m, f.r) / sqrt((double)out->dof) : INFINITY;
  invert(&f, out->residual_deviation, problem->epsilon, out);
  return OL_OK;
}

/* Fills `u` and `s` from the Hessian scaled to a unit diagonal. It is negated meanwhile, so that
 * the largest eigenvalue comes first. */
static ol_status decompose_hessian(ol_problem *problem, const double *x, fit *f, ol_error *err) {
  int64_t n = f->n;
  OL_TRY(ol_hessian(problem, x, f->u, err));
  OL_TRY(ol_check_finite("the Hessian", n, n, f->u, err));
  for (int64_t j = 0; j < n; j++)
    f->lengths[j] = f->u[j * n + j] != 0 ? sqrt(fabs(f->u[j * n + j])) : 1;
  for (int64_t i = 0; i < n * n; i++)
    f->u[i] /= -(f->lengths[i / n] * f->lengths[i % n]);
  ol_scratch scratch = {0};
  ol_status status = ol_eigh(n, f->u, f->s, f->u, &scratch, err);
  ol_scratch_free(&scratch);
  for (int64_t j = 0; j < n; j++)
    f->s[j] = sqrt(fmax(-f->s[j], 0));
  return status;
}

/* Along a curved valley of minima the eigenvalue is as large as the gradient that is left, not as
 * small as rounding, which the classification allows for. */
static ol_status count_flat(ol_problem *problem, const double *x, int64_t *flat, ol_error *err) {
  ol_classify_options options = OL_CLASSIFY_DEFAULTS;
  options.stationary = true;
  ol_classification point = {0};
  ol_status status = ol_classify(problem, x, &options, &point, err);
  *flat = ol_max(point.nullity, 0);
  if (status == OL_OK && point.note)
    status = ol_fail(err, OL_INVALID, "the Hessian gives no errors here: %s", point.note);
  else if (status == OL_OK && point.kind != OL_POINT_MINIMUM && point.kind != OL_POINT_DEGENERATE)
    status = ol_fail(err, OL_INVALID, "the point is no minimum: the objective curves down there");
  ol_classification_release(&point);
  return status;
}

/* The length of Newton's step, in standard errors. */
static double distance_to_minimum(const fit *f, int64_t rank, const double *g) {
  double square = 0;
  for (int64_t i = 0; i < rank; i++) {
    double along = 0;
    for (int64_t j = 0; j < f->n; j++)
      along += f->u[j * f->k + i] * g[j] / f->lengths[j] / f->s[i];
    square += along * along;
  }
  return sqrt(square);
}

ol_status ol_likelihood_covariance(ol_problem *problem, const double *x, ol_pool *pool,
                                   ol_covariance *out, ol_error *err) {
  if (problem->kind->batch && !problem->rows)
    return ol_fail(err, OL_INVALID, "a stream has no count of observations, so no likelihood");
  int64_t n = problem->size, flat;
  fit f = {.n = n,
           .k = n,
           .lengths = ol_pool_doubles(pool, n),
           .u = ol_pool_doubles(pool, n * n),
           .s = ol_pool_doubles(pool, n)};
  double *g = ol_pool_doubles(pool, n), terms = (double)ol_epoch_size(problem);
  *out = (ol_covariance){.dof = -1,
                         .residual_deviation = NAN,
                         .matrix = ol_pool_doubles(pool, n * n),
                         .errors = ol_pool_doubles(pool, n)};
  OL_TRY(ol_pool_check(pool, err));
  OL_TRY(ol_gradient(problem, x, NULL, g, err));
  OL_TRY(count_flat(problem, x, &flat, err));
  OL_TRY(decompose_hessian(problem, x, &f, err));
  double epsilon = ol_hessian_epsilon(problem), lost = sqrt(8 * sqrt((double)n) * epsilon);
  while (out->rank < n && f.s[out->rank] > lost * f.s[0])
    out->rank++;
  double distance = sqrt(terms) * distance_to_minimum(&f, out->rank, g);
  if (!(distance <= FARTHEST_FROM_MINIMUM))
    return ol_fail(err, OL_INVALID,
                   "the point is %.2g standard errors from the minimum: finish the fit, and hold "
                   "fixed any parameter that is on a bound or a kink",
                   distance);
  out->rank = ol_min(out->rank, n - flat);
  invert(&f, 1 / sqrt(terms), epsilon, out);
  return OL_OK;
}
