#include "linalg/conjugate.h"

#include "kernels/vector.h"

#include <math.h>

static ol_status iterate(ol_lanczos *lanczos, const ol_conjugate_request *request, double *work,
                         bool *solved, ol_error *err) {
  int64_t n = lanczos->matrix.size;
  double *residual = ol_lanczos_vector(lanczos, lanczos->count);
  double *x = work, *direction = x + n, *product = direction + n;
  ol_copy(n, residual, direction);
  ol_fill(n, 0, x);
  /* The squared lengths of the residual and the direction; the latter follows by recurrence. */
  double square = 1, direction_square = 1;
  const double *found = direction;
  for (int64_t k = 0; k < request->max_products; k++) {
    OL_TRY(lanczos->matrix.apply(lanczos->matrix.context, direction, product, err));
    lanczos->products++;
    ol_axpy(n, request->shift, direction, product);
    double curvature = ol_dot(n, direction, product);
    if (!isfinite(curvature))
      return ol_fail(err, OL_NUMERIC, "a Hessian-vector product is not finite");
    found = curvature > ol_lanczos_noise(lanczos) * direction_square ? x : direction;
    if (found == direction)
      break;
    ol_axpy(n, square / curvature, direction, x);
    ol_axpy(n, -square / curvature, product, residual);
    double kept = ol_dot(n, residual, residual) / square;
    square *= kept;
    *solved = sqrt(square) <= request->reduction;
    if (*solved || (isfinite(request->longest) && ol_norm(n, x) > request->longest))
      break;
    ol_combine(n, 1, residual, kept, direction, direction);
    direction_square = square + kept * kept * direction_square;
  }
  ol_lanczos_offer(lanczos, found);
  return OL_OK;
}

ol_status ol_conjugate_gradients(ol_lanczos *lanczos, const ol_conjugate_request *request,
                                 bool *solved, ol_error *err) {
  *solved = false;
  double *work = ol_alloc(3 * lanczos->matrix.size, sizeof *work, err);
  ol_status status = work ? iterate(lanczos, request, work, solved, err) : OL_NO_MEMORY;
  ol_free(work);
  return status;
}
