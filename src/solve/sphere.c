/* With n the outward normal and P = I - n n', the gradient on the sphere is P g, and the Hessian is
 * P (H - (n.g / radius) I) P. */
#include "solve/sphere.h"

#include "kernels/vector.h"
#include "linalg/dense.h"
#include "solve/driver.h"

static double normal_entry(const ol_prox *sphere, const double *x, int64_t i) {
  return (x[i] - (sphere->center ? sphere->center[i] : 0)) / sphere->radius;
}

static double normal_part(const ol_prox *sphere, const double *x, const double *v) {
  double part = 0;
  for (int64_t i = 0; i < sphere->size; i++)
    part += normal_entry(sphere, x, i) * v[i];
  return part;
}

static void add_normal(const ol_prox *sphere, const double *x, double weight, double *v) {
  for (int64_t i = 0; i < sphere->size; i++)
    v[i] += weight * normal_entry(sphere, x, i);
}

/* Twice, since the first pass leaves the rounding of a normal part that may dwarf the rest. */
static void drop_normal(const ol_prox *sphere, const double *x, double *v) {
  for (int pass = 0; pass < 2; pass++)
    add_normal(sphere, x, -normal_part(sphere, x, v), v);
}

ol_status ol_run_residual(const ol_run *run, const ol_iterate *point, double step, double *residual,
                          ol_error *err) {
  if (!ol_run_follows_sphere(run) || run->prox->radius == 0)
    return ol_prox_mapping(run->prox, run->n, point->x, point->g, step, residual, err);
  ol_copy(run->n, point->g, residual);
  drop_normal(run->prox, point->x, residual);
  return OL_OK;
}

double ol_slope_along(const ol_run *run, const ol_iterate *point, const double *direction) {
  double slope = ol_dot(run->n, point->g, direction);
  if (!ol_run_follows_sphere(run))
    return slope;
  return slope -
         normal_part(run->prox, point->x, point->g) * normal_part(run->prox, point->x, direction);
}

const double *ol_local_gradient(const ol_run *run, double *room) {
  if (!ol_run_follows_sphere(run))
    return run->here.g;
  ol_copy(run->n, run->here.g, room);
  drop_normal(run->prox, run->here.x, room);
  return room;
}

static double bending(const ol_run *run) {
  return -normal_part(run->prox, run->here.x, run->here.g) / run->prox->radius;
}

static void project_rows(const ol_run *run, double *matrix) {
  for (int64_t i = 0; i < run->n; i++)
    drop_normal(run->prox, run->here.x, matrix + i * run->n);
}

ol_status ol_local_hessian(ol_run *run, double *hessian, ol_error *err) {
  OL_TRY(ol_hessian(run->problem, run->here.x, hessian, err));
  if (!ol_run_follows_sphere(run))
    return OL_OK;
  int64_t n = run->n, size = run->prox->size;
  double shift = bending(run);
  for (int64_t i = 0; i < size; i++)
    hessian[i * n + i] += shift;
  double stiffness = ol_max_abs(n * n, hessian);
  project_rows(run, hessian);
  for (int64_t i = 0; i < n; i++)
    for (int64_t j = 0; j < i; j++) {
      double below = hessian[i * n + j];
      hessian[i * n + j] = hessian[j * n + i];
      hessian[j * n + i] = below;
    }
  project_rows(run, hessian);
  for (int64_t i = 0; i < size; i++)
    add_normal(run->prox, run->here.x, stiffness * normal_entry(run->prox, run->here.x, i),
               hessian + i * n);
  ol_symmetrize(n, hessian);
  return OL_OK;
}

static ol_status apply_hessian(void *context, const double *v, double *product, ol_error *err) {
  ol_run *run = context;
  const double *x = run->here.x;
  if (!ol_run_follows_sphere(run))
    return ol_hvp(run->problem, x, v, product, err);
  double *tangent = ol_driver_of(run)->scratch, shift = bending(run);
  double outward = normal_part(run->prox, x, v);
  ol_copy(run->n, v, tangent);
  add_normal(run->prox, x, -outward, tangent);
  OL_TRY(ol_hvp(run->problem, x, tangent, product, err));
  ol_axpy(run->prox->size, shift, tangent, product);
  drop_normal(run->prox, x, product);
  add_normal(run->prox, x, fabs(shift) * outward, product);
  return OL_OK;
}

ol_operator ol_local_operator(ol_run *run) {
  return (ol_operator){run->n, apply_hessian, run, ol_hessian_epsilon(run->problem)};
}
