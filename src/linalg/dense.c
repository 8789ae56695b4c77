/* LAPACK stores by columns, so it sees each of our matrices as its transpose. Often that needs no
 * copy: its singular vectors trade places, and our lower triangle is its upper one. */
#include "linalg/dense.h"

#include "core/copy.h"
#include "core/threads.h"
#include "kernels/vector.h"
#include "linalg/tridiagonal.h"

#include <cblas.h>
#include <float.h>
#include <inttypes.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

enum { TILE = 16 };

void ol_scratch_free(ol_scratch *scratch) {
  ol_free(scratch->block);
  scratch->block = NULL;
}

/* Room for `count` doubles. What the scratch held is lost. */
static ol_status make_room(ol_scratch *scratch, int64_t count, ol_error *err) {
  if (scratch->block && (size_t)count <= ol_capacity(scratch->block) / sizeof(double))
    return OL_OK;
  ol_free(scratch->block);
  scratch->block = ol_alloc(count, sizeof(double), err);
  return scratch->block ? OL_OK : OL_NO_MEMORY;
}

static void copy(int64_t count, const double *from, double *to) {
  if (from != to)
    memcpy(to, from, (size_t)count * sizeof(double));
}

/* LAPACK counts in 32 bits, also for its workspace of up to `squares` times min(m, n)^2. */
static ol_status check_size(int64_t m, int64_t n, int squares, ol_error *err) {
  double k = (double)ol_min(m, n);
  if ((double)m * (double)n + squares * k * k + 64 * ((double)m + (double)n) <= INT32_MAX)
    return OL_OK;
  return ol_fail(err, OL_INVALID, "a %" PRId64 " by %" PRId64 " matrix is too large for LAPACK", m,
                 n);
}

static ol_status check_info(const char *routine, lapack_int info, ol_error *err) {
  if (info > 0)
    return ol_fail(err, OL_NUMERIC, "LAPACK's %s did not converge", routine);
  if (info < 0)
    return ol_fail(err, OL_INVALID, "LAPACK's %s refused its argument %d", routine, (int)-info);
  return OL_OK;
}

ol_status ol_check_finite(const char *what, int64_t rows, int64_t columns, const double *a,
                          ol_error *err) {
  if (ol_all_finite(rows * columns, a))
    return OL_OK;
  int64_t at = 0;
  while (isfinite(a[at]))
    at++;
  const char *found = isnan(a[at]) ? "NaN" : "infinity";
  if (columns == 1)
    return ol_fail(err, OL_INVALID, "%s is not finite: it has %s at entry %" PRId64, what, found,
                   at + 1);
  return ol_fail(err, OL_INVALID, "%s is not finite: it has %s at row %" PRId64 ", column %" PRId64,
                 what, found, at / columns + 1, at % columns + 1);
}

/* A pair may differ by a fraction of its own scale, or by rounding at the scale of the whole. */
static bool pair_differs(int64_t n, const double *a, int64_t i, int64_t j, double *largest) {
  double gap = fabs(a[i * n + j] - a[j * n + i]);
  if (gap <= 1e-5 * fabs(a[i * n + j]) ||
      gap <= 1e-5 * sqrt(fabs(a[i * n + i])) * sqrt(fabs(a[j * n + j])))
    return false;
  if (*largest == 0)
    *largest = ol_max_abs(n * n, a);
  return gap > 8 * FLT_EPSILON * *largest;
}

ol_status ol_check_symmetric(const char *what, int64_t n, const double *a, ol_error *err) {
  OL_TRY(check_size(n, n, 0, err));
  OL_TRY(ol_check_finite(what, n, n, a, err));
  double largest = 0;
  for (int64_t left = 0; left < n; left += TILE)
    for (int64_t i = left; i < n; i++)
      for (int64_t j = left; j < ol_min(left + TILE, i); j++)
        if (a[i * n + j] != a[j * n + i] && pair_differs(n, a, i, j, &largest))
          return ol_fail(err, OL_INVALID,
                         "%s is not symmetric: entry (%" PRId64 ", %" PRId64 ") is %g but (%" PRId64
                         ", %" PRId64 ") is %g",
                         what, j + 1, i + 1, a[j * n + i], i + 1, j + 1, a[i * n + j]);
  return OL_OK;
}

/* By tiles, so that the transposed half stays in the cache. */
void ol_symmetrize(int64_t n, double *matrix) {
  for (int64_t top = 0; top < n; top += TILE)
    for (int64_t left = 0; left <= top; left += TILE)
      for (int64_t i = top; i < ol_min(top + TILE, n); i++)
        for (int64_t j = left; j < ol_min(left + TILE, i); j++)
          matrix[i * n + j] = matrix[j * n + i] = matrix[i * n + j] / 2 + matrix[j * n + i] / 2;
}

void ol_transpose(int64_t rows, int64_t columns, const double *from, double *to) {
  ol_window by_rows = {{2, {rows, columns}}, 0, {columns, 1}};
  ol_window by_columns = {by_rows.shape, 0, {1, rows}};
  ol_error never;
  ol_copy_elements(&(ol_elements){OL_FLOAT64, to, &by_columns},
                   &(ol_elements){OL_FLOAT64, (void *)from, &by_rows}, &never);
}

static ol_status eigenvalues_by_reduction(int64_t n, const double *a, double *values,
                                          ol_scratch *scratch, ol_error *err) {
  OL_TRY(make_room(scratch, ol_tridiagonal_room(n), err));
  ol_tridiagonal t = ol_tridiagonalize(n, a, scratch->block);
  copy(n, t.diagonal, values);
  return check_info("dsterf", LAPACKE_dsterf_work((lapack_int)n, values, t.beside), err);
}

static ol_status eigenpairs_by_reduction(int64_t n, const double *a, double *values,
                                         double *vectors, ol_scratch *scratch, ol_error *err) {
  int64_t reals = ol_max(1 + 4 * n + n * n, ol_rotation_room(n)), integers = 3 + 5 * n;
  OL_TRY(make_room(scratch, ol_tridiagonal_room(n) + reals + integers, err));
  ol_tridiagonal t = ol_tridiagonalize(n, a, scratch->block);
  double *work = (double *)scratch->block + ol_tridiagonal_room(n);
  copy(n, t.diagonal, values);
  lapack_int info = LAPACKE_dstedc_work(LAPACK_COL_MAJOR, 'I', (lapack_int)n, values, t.beside,
                                        vectors, (lapack_int)n, work, (lapack_int)reals,
                                        (lapack_int *)(work + reals), (lapack_int)integers);
  OL_TRY(check_info("dstedc", info, err));
  ol_tridiagonal_rotate_rows(&t, vectors, work);
  return OL_OK;
}

static ol_status eigen_by_lapack(int64_t n, const double *a, double *values, double *vectors,
                                 ol_scratch *scratch, ol_error *err) {
  char job = vectors ? 'V' : 'N';
  lapack_int size = (lapack_int)n, integers = 0;
  double reals = 0;
  LAPACKE_dsyevd_work(LAPACK_COL_MAJOR, job, 'L', size, values, size, values, &reals, -1, &integers,
                      -1);
  /* The query leaves no room for applying the reflectors in blocks. */
  int64_t room = (int64_t)reals + (vectors && n > 32 ? 64 * (n + 65) : 0);
  OL_TRY(make_room(scratch, room + integers + (vectors ? 0 : n * n), err));
  double *work = scratch->block, *matrix = vectors ? vectors : work + room + integers;
  copy(n * n, a, matrix);
  lapack_int info =
      LAPACKE_dsyevd_work(LAPACK_COL_MAJOR, job, 'L', size, matrix, size, values, work,
                          (lapack_int)room, (lapack_int *)(work + room), integers);
  return check_info("dsyevd", info, err);
}

ol_status ol_eigh_rows(int64_t n, const double *a, double *values, double *vectors,
                       ol_scratch *scratch, ol_error *err) {
  if (n == 0)
    return OL_OK;
  OL_TRY(check_size(n, n, 1, err));
  OL_TRY(ol_check_symmetric("the matrix", n, a, err));
  /* LAPACK rescales a matrix whose entries are extreme, and is as fast on a small one. */
  if (n <= (vectors ? 100 : 32) || fabs(log10(ol_max_abs(n * n, a))) >= 150)
    OL_TRY(eigen_by_lapack(n, a, values, vectors, scratch, err));
  else if (vectors)
    OL_TRY(eigenpairs_by_reduction(n, a, values, vectors, scratch, err));
  else
    return eigenvalues_by_reduction(n, a, values, scratch, err);
  for (double *v = vectors; v && v < vectors + n * n; v += n)
    if (v[cblas_idamax((int)n, v, 1)] < 0)
      for (int64_t i = 0; i < n; i++)
        v[i] = 0 - v[i];
  return OL_OK;
}

ol_status ol_eigh(int64_t n, const double *a, double *values, double *vectors, ol_scratch *scratch,
                  ol_error *err) {
  OL_TRY(ol_eigh_rows(n, a, values, vectors, scratch, err));
  if (vectors && n > 1) {
    OL_TRY(make_room(scratch, n * n, err));
    copy(n * n, vectors, scratch->block);
    ol_transpose(n, n, scratch->block, vectors);
  }
  return OL_OK;
}

typedef struct {
  double *factors, *extra;
  lapack_int *pivots;
  bool singular;
} lu;

static ol_status factor_lu(int64_t n, const double *a, int64_t extra, ol_scratch *scratch, lu *out,
                           ol_error *err) {
  OL_TRY(check_size(n, n, 0, err));
  OL_TRY(ol_check_finite("the matrix", n, n, a, err));
  OL_TRY(make_room(scratch, n * n + extra + n, err));
  out->factors = scratch->block;
  out->extra = out->factors + n * n;
  out->pivots = (lapack_int *)(out->extra + extra);
  ol_transpose(n, n, a, out->factors);
  lapack_int size = (lapack_int)n;
  lapack_int info = LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, size, size, out->factors,
                                        (lapack_int)ol_max(n, 1), out->pivots);
  out->singular = info > 0;
  return out->singular ? OL_OK : check_info("dgetrf", info, err);
}

typedef struct {
  const lu *f;
  lapack_int size;
} substitution;

/* dgetrs fails only on arguments that are out of range. */
static void substitute(void *context, int64_t first, int64_t last, int worker) {
  (void)worker;
  const substitution *job = context;
  LAPACKE_dgetrs_work(LAPACK_COL_MAJOR, 'N', job->size, (lapack_int)(last - first), job->f->factors,
                      job->size, job->f->pivots, job->f->extra + first * job->size, job->size);
}

ol_status ol_solve(int64_t n, int64_t count, const double *a, const double *b, double *x,
                   ol_scratch *scratch, ol_error *err) {
  lu f;
  OL_TRY(check_size(n, count, 0, err));
  OL_TRY(factor_lu(n, a, n * count, scratch, &f, err));
  OL_TRY(ol_check_finite("the right-hand side", n, count, b, err));
  if (f.singular)
    return ol_fail(err, OL_NUMERIC, "the matrix is singular");
  if (n * count == 0)
    return OL_OK;
  enum { WORK_PER_WORKER = 1 << 21, COLUMNS_PER_WORKER = 16 };
  int64_t grain = ol_max(WORK_PER_WORKER / (n * n), COLUMNS_PER_WORKER);
  ol_transpose(n, count, b, f.extra);
  ol_parallel(ol_workers_for(count, grain), count, substitute, &(substitution){&f, (lapack_int)n});
  ol_transpose(count, n, f.extra, x);
  return OL_OK;
}

ol_status ol_logdet(int64_t n, const double *a, double *logdet, double *sign, ol_scratch *scratch,
                    ol_error *err) {
  lu f;
  OL_TRY(factor_lu(n, a, 0, scratch, &f, err));
  *logdet = f.singular ? -INFINITY : 0;
  *sign = f.singular ? 0 : 1;
  for (int64_t i = 0; i < n && !f.singular; i++) {
    double pivot = f.factors[i * n + i];
    *logdet += log(fabs(pivot));
    if ((pivot < 0) != (f.pivots[i] != i + 1))
      *sign = -*sign;
  }
  return OL_OK;
}

bool ol_try_cholesky(int64_t n, const double *a, double shift, double *l) {
  for (int64_t i = 0; i < n; i++) {
    double diagonal = a[i * n + i] + shift;
    if (!(diagonal > 0))
      return false;
    copy(i, a + i * n, l + i * n);
    l[i * n + i] = diagonal;
  }
  if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (lapack_int)n, l, (lapack_int)ol_max(n, 1)) != 0)
    return false;
  /* Every entry of a row enters its pivot, so a NaN or an infinity shows there. */
  for (int64_t i = 0; i < n; i++)
    if (!isfinite(l[i * n + i]))
      return false;
  return true;
}

ol_status ol_cholesky(int64_t n, const double *a, double *l, ol_error *err) {
  OL_TRY(ol_check_symmetric("the matrix", n, a, err));
  if (!ol_try_cholesky(n, a, 0, l))
    return ol_fail(err, OL_NUMERIC, "the matrix is not positive definite");
  for (int64_t i = 0; i < n; i++)
    memset(l + i * n + i + 1, 0, (size_t)(n - 1 - i) * sizeof(double));
  return OL_OK;
}

static void solve_triangle(int64_t n, int64_t count, const double *l, bool transposed, double *b) {
  CBLAS_TRANSPOSE flag = transposed ? CblasTrans : CblasNoTrans;
  if (n * count == 0)
    return;
  if (count == 1)
    cblas_dtrsv(CblasRowMajor, CblasLower, flag, CblasNonUnit, (int)n, l, (int)n, b, 1);
  else
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, flag, CblasNonUnit, (int)n, (int)count, 1, l,
                (int)n, b, (int)count);
}

void ol_cholesky_solve(int64_t n, int64_t count, const double *l, double *b) {
  solve_triangle(n, count, l, false, b);
  solve_triangle(n, count, l, true, b);
}

ol_status ol_qr(int64_t m, int64_t n, const double *a, double *q, double *r, ol_scratch *scratch,
                ol_error *err) {
  int64_t k = ol_min(m, n);
  if (k == 0)
    return OL_OK;
  OL_TRY(check_size(m, n, 0, err));
  OL_TRY(ol_check_finite("the matrix", m, n, a, err));
  lapack_int rows = (lapack_int)m, columns = (lapack_int)n, rank = (lapack_int)k;
  lapack_int room = 64 * columns; /* both routines want a block of columns, and use what they get */
  OL_TRY(make_room(scratch, m * n + k + room, err));
  double *matrix = scratch->block, *tau = matrix + m * n, *work = tau + k;
  ol_transpose(m, n, a, matrix);
  lapack_int info =
      LAPACKE_dgeqrf_work(LAPACK_COL_MAJOR, rows, columns, matrix, rows, tau, work, room);
  OL_TRY(check_info("dgeqrf", info, err));
  for (int64_t i = 0; i < k; i++)
    for (int64_t j = 0; j < n; j++)
      r[i * n + j] = j < i ? 0 : matrix[j * m + i];
  info = LAPACKE_dorgqr_work(LAPACK_COL_MAJOR, rows, rank, rank, matrix, rows, tau, work, room);
  ol_transpose(k, m, matrix, q);
  return check_info("dorgqr", info, err);
}

ol_status ol_svd(int64_t m, int64_t n, const double *a, double *u, double *s, double *vt,
                 ol_scratch *scratch, ol_error *err) {
  int64_t k = ol_min(m, n);
  if (k == 0)
    return OL_OK;
  OL_TRY(check_size(m, n, 4, err));
  OL_TRY(ol_check_finite("the matrix", m, n, a, err));
  char job = u ? 'S' : 'N';
  lapack_int rows = (lapack_int)n, columns = (lapack_int)m, rank = (lapack_int)k, unused = 0;
  double reals = 0;
  LAPACKE_dgesdd_work(LAPACK_COL_MAJOR, job, rows, columns, s, rows, s, vt, rows, u, rank, &reals,
                      -1, &unused);
  int64_t room = (int64_t)reals;
  OL_TRY(make_room(scratch, m * n + room + 8 * k, err));
  double *matrix = scratch->block, *work = matrix + m * n;
  copy(m * n, a, matrix);
  lapack_int info =
      LAPACKE_dgesdd_work(LAPACK_COL_MAJOR, job, rows, columns, matrix, rows, s, vt, rows, u, rank,
                          work, (lapack_int)room, (lapack_int *)(work + room));
  return check_info("dgesdd", info, err);
}

ol_status ol_lstsq(int64_t m, int64_t n, int64_t count, const double *a, const double *b,
                   double epsilon, double *x, int64_t *rank, ol_scratch *scratch, ol_error *err) {
  int64_t k = ol_min(m, n), longer = ol_max(m, n);
  OL_TRY(check_size(m, n, 1, err));
  OL_TRY(check_size(longer, count, 1, err));
  OL_TRY(ol_check_finite("the matrix", m, n, a, err));
  OL_TRY(ol_check_finite("the right-hand side", m, count, b, err));
  *rank = 0;
  if (k == 0) {
    memset(x, 0, (size_t)(n * count) * sizeof(double));
    return OL_OK;
  }
  lapack_int rows = (lapack_int)m, columns = (lapack_int)n, ld = (lapack_int)longer;
  lapack_int sides = (lapack_int)ol_max(count, 1), found = 0, integers = 0;
  double cutoff = fmax((double)longer * DBL_EPSILON, sqrt((double)k) * epsilon), reals = 0;
  LAPACKE_dgelsd_work(LAPACK_COL_MAJOR, rows, columns, sides, x, rows, x, ld, x, cutoff, &found,
                      &reals, -1, &integers);
  int64_t room = (int64_t)reals;
  OL_TRY(make_room(scratch, m * n + longer * sides + k + room + integers, err));
  double *matrix = scratch->block, *right = matrix + m * n, *s = right + longer * sides;
  double *work = s + k;
  ol_transpose(m, n, a, matrix);
  for (int64_t j = 0; j < sides; j++)
    for (int64_t i = 0; i < longer; i++)
      right[j * longer + i] = i < m && j < count ? b[i * count + j] : 0;
  lapack_int info =
      LAPACKE_dgelsd_work(LAPACK_COL_MAJOR, rows, columns, sides, matrix, rows, right, ld, s,
                          cutoff, &found, work, (lapack_int)room, (lapack_int *)(work + room));
  for (int64_t i = 0; i < n; i++)
    for (int64_t j = 0; j < count; j++)
      x[i * count + j] = right[j * longer + i];
  *rank = found;
  return check_info("dgelsd", info, err);
}
