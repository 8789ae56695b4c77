#include "linalg/operator.h"

#include "kernels/rng.h"
#include "kernels/vector.h"

#include <math.h>

/* A symmetric H has u.Hv = v.Hu, which random vectors all but never meet by chance. */
static ol_status compare(const char *what, const ol_operator *matrix, double *work, ol_error *err) {
  int64_t n = matrix->size;
  double *u = work, *v = u + n, *product = v + n;
  ol_rng rng = ol_rng_seeded(0x2545f4914f6cdd1d);
  ol_rng_fill_normal(&rng, 2 * n, work);
  OL_TRY(matrix->apply(matrix->context, u, product, err));
  double one_way = ol_dot(n, v, product), size = ol_norm(n, product);
  OL_TRY(matrix->apply(matrix->context, v, product, err));
  double other_way = ol_dot(n, u, product);
  if (!(fabs(one_way - other_way) > 1e-4 * (size + ol_norm(n, product))))
    return OL_OK;
  return ol_fail(err, OL_INVALID, "%s is not symmetric: u.Hv is %g but v.Hu is %g, for random u, v",
                 what, other_way, one_way);
}

ol_status ol_check_operator(const char *what, const ol_operator *matrix, ol_error *err) {
  double *work = ol_alloc(3 * matrix->size, sizeof *work, err);
  ol_status status = work ? compare(what, matrix, work, err) : OL_NO_MEMORY;
  ol_free(work);
  return status;
}
