#include "linalg/tridiagonal.h"

#include "kernels/vector.h"

#include <lapacke.h>

ol_status ol_tridiagonalize(int64_t n, const double *a, ol_tridiagonal *out, ol_error *err) {
  lapack_int size = (lapack_int)n, room = 32 * size;
  OL_TRY(ol_reserve(&out->block, n * n + 3 * n + room, sizeof(double), err));
  out->size = n;
  out->reflectors = out->block;
  out->diagonal = out->reflectors + n * n;
  out->beside = out->diagonal + n;
  out->weights = out->beside + n;
  ol_copy(n * n, a, out->reflectors);
  LAPACKE_dsytrd_work(LAPACK_COL_MAJOR, 'L', size, out->reflectors, size, out->diagonal,
                      out->beside, out->weights, out->weights + n, room);
  for (int64_t k = 0; k + 1 < n; k++)
    out->reflectors[k * n + k + 1] = 1;
  return OL_OK;
}

void ol_tridiagonal_free(ol_tridiagonal *t) {
  ol_free(t->block);
  *t = (ol_tridiagonal){0};
}

void ol_tridiagonal_rotate(const ol_tridiagonal *t, bool transposed, double *v) {
  int64_t n = t->size;
  for (int64_t count = 0; count + 1 < n; count++) {
    int64_t k = transposed ? count : n - 2 - count, length = n - 1 - k;
    const double *reflector = t->reflectors + k * n + k + 1;
    ol_axpy(length, -t->weights[k] * ol_dot(length, reflector, v + k + 1), reflector, v + k + 1);
  }
}
