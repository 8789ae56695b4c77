/* From the singular values of J with its columns scaled to unit length: J'J would square the
 * condition number, and without scaling the rank would depend on the parameters' units. */
#include "curvature/covariance.h"

#include "kernels/vector.h"
#include "linalg/dense.h"
#include "linalg/product.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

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

static void invert(const fit *f, double epsilon, ol_covariance *out) {
  int64_t n = f->n;
  for (int64_t j = 0; j < n; j++) {
    double *row = f->u + j * f->k;
    /* A parameter is determined if its axis lies in the span of the singular vectors kept. */
    bool determined = out->rank == n || 1 - ol_dot(out->rank, row, row) <= 1e3 * epsilon;
    for (int64_t i = 0; i < out->rank; i++)
      row[i] = out->dof > 0 ? row[i] / f->s[i] * (out->residual_deviation / f->lengths[j]) : 0;
    out->errors[j] = determined && out->dof > 0 ? ol_norm(out->rank, row) : INFINITY;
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
  invert(&f, problem->epsilon, out);
  return OL_OK;
}
