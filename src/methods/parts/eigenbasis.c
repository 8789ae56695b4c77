#include "methods/parts/eigenbasis.h"

#include "kernels/vector.h"
#include "methods/parts/model.h"
#include "solve/sphere.h"

ol_status ol_eigenbasis_start(ol_run *run, ol_eigenbasis *basis, int64_t memory, ol_error *err) {
  int64_t n = run->n, count = memory > 0 ? ol_min(memory, n) : n;
  basis->parts = ol_pool_doubles(&run->pool, count);
  basis->weights = ol_pool_doubles(&run->pool, count);
  basis->tangent = ol_pool_doubles(&run->pool, run->prox ? n : 0);
  if (memory > 0)
    return ol_lanczos_init(&basis->lanczos, n, count, err);
  static const ol_unused_option unused[] = {{"memory", "the subproblem is \"exact\""}, {0}};
  run->unused = unused;
  basis->values = basis->dense_values = ol_pool_doubles(&run->pool, n);
  basis->vectors = ol_pool_take_raw(&run->pool, n * n, sizeof(double));
  basis->count = n;
  return OL_OK;
}

void ol_eigenbasis_release(ol_eigenbasis *basis) {
  ol_lanczos_free(&basis->lanczos);
  ol_scratch_free(&basis->scratch);
}

static void rotate(int64_t n, const double *rows, const double *v, double *parts) {
  for (int64_t k = 0; k < n; k++)
    parts[k] = ol_dot(n, rows + k * n, v);
}

static void rotate_back(int64_t n, const double *rows, const double *parts, double *v) {
  ol_fill(n, 0, v);
  for (int64_t k = 0; k < n; k++)
    ol_axpy(n, parts[k], rows + k * n, v);
}

static ol_status update_krylov(ol_run *run, ol_eigenbasis *basis, const double *last,
                               ol_error *err) {
  ol_lanczos *lanczos = &basis->lanczos;
  ol_operator hessian = ol_local_operator(run);
  const double *g = ol_local_gradient(run, basis->tangent);
  ol_lanczos_reset(lanczos, &hessian);
  if (!ol_lanczos_offer(lanczos, g))
    ol_lanczos_offer(lanczos, NULL);
  while (lanczos->has_next && lanczos->count < lanczos->capacity) {
    ol_status status = ol_lanczos_step(lanczos, err);
    if (status != OL_OK)
      return status == OL_NUMERIC ? ol_finish_without_hessian(run, err) : status;
    /* With room for all of space, the next Krylov vector is as good as any. */
    if (last && lanczos->count == lanczos->capacity - 1 && lanczos->capacity < run->n)
      ol_lanczos_offer(lanczos, last);
  }
  OL_TRY(ol_lanczos_ritz(lanczos, err));
  basis->count = lanczos->count;
  basis->values = lanczos->values;
  ol_lanczos_project(lanczos, g, basis->weights);
  rotate(basis->count, lanczos->coordinates, basis->weights, basis->parts);
  return OL_OK;
}

ol_status ol_eigenbasis_update(ol_run *run, ol_eigenbasis *basis, const double *last,
                               ol_error *err) {
  int64_t n = run->n;
  if (!basis->vectors)
    return update_krylov(run, basis, last, err);
  OL_TRY(ol_local_hessian(run, basis->vectors, err));
  if (!ol_all_finite(n * n, basis->vectors))
    return ol_finish_without_hessian(run, err);
  OL_TRY(
      ol_eigh_rows(n, basis->vectors, basis->dense_values, basis->vectors, &basis->scratch, err));
  rotate(n, basis->vectors, ol_local_gradient(run, basis->tangent), basis->parts);
  return OL_OK;
}

double ol_eigenbasis_step(const ol_run *run, ol_eigenbasis *basis, double damping, bool absolute,
                          double *step) {
  int64_t count = basis->count;
  double zero = 4 * ol_hessian_epsilon(run->problem) * ol_max_abs(count, basis->values);
  double decrease = 0;
  for (int64_t k = 0; k < count; k++) {
    double value = basis->values[k], divisor = (absolute ? fabs(value) : value) + damping;
    double weight = fabs(divisor) > zero ? -basis->parts[k] / divisor : 0;
    decrease -= weight * (basis->parts[k] + value * weight / 2);
    basis->weights[k] = weight;
  }
  if (basis->vectors) {
    rotate_back(count, basis->vectors, basis->weights, step);
  } else {
    rotate_back(count, basis->lanczos.coordinates, basis->weights, basis->lanczos.spare);
    ol_lanczos_combine(&basis->lanczos, basis->lanczos.spare, step);
  }
  return decrease;
}
