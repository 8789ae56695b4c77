#include "methods/default/balanced.h"

#include "kernels/vector.h"

/* Cholesky's pivots only hint at the least eigenvalue, so they must clear rounding by far. */
#define SAFE_PIVOT 1e5
#define HOLDING_PASSES 8

bool ol_balanced_covers(const ol_run *run) {
  return !run->prox || run->prox->form == OL_SET_BOX || run->prox->form == OL_PROX_L1;
}

void ol_balanced_start(ol_run *run, ol_balanced *model) {
  int64_t n = run->n;
  double **vectors[] = {&model->gradient, &model->low,    &model->high,   &model->slope,
                        &model->unit,     &model->newton, &model->values, &model->scaled_gradient};
  for (int i = 0; i < OL_COUNT(vectors); i++)
    *vectors[i] = ol_pool_doubles(&run->pool, n);
  model->held = ol_pool_take(&run->pool, n, sizeof(bool));
  model->hessian = ol_pool_take_raw(&run->pool, n * n, sizeof(double));
  model->vectors = ol_pool_take_raw(&run->pool, n * n, sizeof(double));
}

void ol_balanced_release(ol_balanced *model) { ol_scratch_free(&model->scratch); }

/* The box, or the orthant on which an L1 penalty is smooth. */
static void find_range(const ol_run *run, ol_balanced *model, int64_t i) {
  const ol_prox *prox = run->prox, *box = ol_prox_box(prox);
  double x = run->here.x[i], g = run->here.g[i];
  model->low[i] = box ? box->low[i] : -INFINITY;
  model->high[i] = box ? box->high[i] : INFINITY;
  model->slope[i] = 0;
  if (prox && prox->form == OL_PROX_L1 && i < prox->size) {
    double side = ol_prox_side(prox, i, x, g);
    model->slope[i] = copysign(prox->weights[i], side) + prox->ridge * x;
    model->hessian[i * run->n + i] += prox->ridge;
    if (prox->weights[i] > 0 && side < 0)
      model->high[i] = fmin(model->high[i], 0);
    else if (prox->weights[i] > 0)
      model->low[i] = fmax(model->low[i], 0);
  }
  model->gradient[i] = g + model->slope[i];
  model->held[i] = false;
}

/* Holds the variables that a move by `sign` times `direction` would take out of range. */
static bool hold_blocked(const ol_run *run, ol_balanced *model, const double *direction,
                         double sign) {
  int64_t n = run->n;
  bool any = false;
  for (int64_t i = 0; i < n; i++) {
    double x = run->here.x[i], move = sign * direction[i];
    if (model->held[i] || !((move < 0 && x <= model->low[i]) || (move > 0 && x >= model->high[i])))
      continue;
    any = model->held[i] = true;
    model->gradient[i] = 0;
    for (int64_t j = 0; j < n; j++)
      model->hessian[i * n + j] = model->hessian[j * n + i] = 0;
  }
  return any;
}

/* The roots of the diagonal balance a semidefinite matrix. Other rows need their largest entries.
 */
static void choose_units(int64_t n, ol_balanced *model, const double *typical) {
  double *first = model->values;
  for (int64_t i = 0; i < n; i++) {
    const double *row = model->hessian + i * n;
    double square = fabs(row[i]);
    for (int64_t j = 0; j < n && row[i] == 0; j++)
      square = fmax(square, fabs(row[j]) * typical[j] / typical[i]);
    if (square == 0)
      square = fabs(model->gradient[i]) / typical[i];
    first[i] = sqrt(square);
  }
  for (int64_t i = 0; i < n; i++) {
    double largest = first[i];
    for (int64_t j = 0; j < n; j++)
      if (fabs(model->hessian[i * n + j]) > largest * first[j] && first[j] > 0)
        largest = fabs(model->hessian[i * n + j]) / first[j];
    model->unit[i] = sqrt(first[i]) * sqrt(largest);
  }
}

static double unscale(double value, double unit) { return unit > 0 ? value / unit : 0; }

static void write_balanced(int64_t n, ol_balanced *model) {
  for (int64_t i = 0; i < n; i++) {
    for (int64_t j = 0; j < n; j++)
      model->vectors[i * n + j] =
          unscale(unscale(model->hessian[i * n + j], model->unit[i]), model->unit[j]);
    if (model->held[i])
      model->vectors[i * n + i] = 1;
    model->scaled_gradient[i] = unscale(model->gradient[i], model->unit[i]);
  }
}

ol_status ol_balanced_decompose(const ol_run *run, ol_balanced *model, ol_error *err) {
  write_balanced(run->n, model);
  return ol_eigh_rows(run->n, model->vectors, model->values, model->vectors, &model->scratch, err);
}

static bool solve_if_definite(const ol_run *run, ol_balanced *model) {
  int64_t n = run->n;
  double *factor = model->vectors;
  write_balanced(n, model);
  if (!ol_try_cholesky(n, factor, 0, factor))
    return false;
  for (int64_t i = 0; i < n; i++)
    if (factor[i * n + i] * factor[i * n + i] < SAFE_PIVOT * run->problem->epsilon)
      return false;
  ol_scale(n, -1, model->scaled_gradient, model->newton);
  ol_cholesky_solve(n, 1, factor, model->newton);
  return true;
}

/* How much a change of x by `sizes` can change entry i of the gradient. */
static double sensitivity(int64_t n, const ol_balanced *model, const double *sizes, int64_t i) {
  double sum = 0;
  for (int64_t j = 0; j < n; j++)
    sum += fabs(model->hessian[i * n + j] * sizes[j]);
  return sum;
}

static ol_status solve_by_eigenvalues(const ol_run *run, ol_balanced *model, ol_error *err) {
  int64_t n = run->n;
  OL_TRY(ol_balanced_decompose(run, model, err));
  double largest = fmax(1, fmax(-model->values[0], model->values[n - 1]));
  double zero = 4 * ol_hessian_epsilon(run->problem) * largest;
  model->convex = model->values[0] >= -4 * zero;

  for (int64_t i = 0; i < n; i++)
    model->newton[i] = unscale(sensitivity(n, model, run->here.x, i), model->unit[i]);
  double terms = ol_norm(n, model->newton) + ol_norm(n, model->scaled_gradient);
  double noise = 4 * ol_gradient_epsilon(run->problem) * (terms + sqrt(fabs(run->here.f)));

  ol_fill(n, 0, model->newton);
  for (int64_t k = 0; k < n; k++) {
    const double *vector = model->vectors + k * n;
    double part = ol_dot(n, vector, model->scaled_gradient), curvature = fabs(model->values[k]);
    if (curvature > 4 * zero || (fabs(part) > noise))
      ol_axpy(n, -part / fmax(curvature, zero), vector, model->newton);
  }
  return OL_OK;
}

static ol_status solve(const ol_run *run, ol_balanced *model, const double *typical,
                       ol_error *err) {
  int64_t n = run->n;
  choose_units(n, model, typical);
  model->convex = model->definite = solve_if_definite(run, model);
  if (!model->definite)
    OL_TRY(solve_by_eigenvalues(run, model, err));
  model->decrease = -ol_dot(n, model->newton, model->scaled_gradient) / 2;
  for (int64_t i = 0; i < n; i++)
    model->newton[i] = unscale(model->newton[i], model->unit[i]);
  return OL_OK;
}

ol_status ol_balanced_update(ol_run *run, ol_balanced *model, ol_progress *progress,
                             ol_error *err) {
  int64_t n = run->n;
  ol_progress_measure(run, progress);
  OL_TRY(ol_hessian(run->problem, run->here.x, model->hessian, err));
  for (int64_t i = 0; i < n; i++)
    find_range(run, model, i);
  hold_blocked(run, model, model->gradient, -1);

  /* At a cusp, such as that of |x|^1.5, the other entries still make a useful model. */
  model->finite = ol_all_finite(n * n, model->hessian);
  for (int64_t k = 0; k < n * n && !model->finite; k++)
    if (!isfinite(model->hessian[k]))
      model->hessian[k] = 0;

  for (int64_t i = 0; i < n; i++)
    ol_progress_weigh(run, progress, i, sqrt(fabs(model->hessian[i * n + i])));

  OL_TRY(solve(run, model, progress->typical, err));
  for (int pass = 0; pass < HOLDING_PASSES && hold_blocked(run, model, model->newton, 1); pass++)
    OL_TRY(solve(run, model, progress->typical, err));
  return OL_OK;
}

bool ol_balanced_explains(const ol_run *run, const ol_balanced *model, const double *sizes,
                          double share) {
  for (int64_t i = 0; i < run->n; i++)
    if (fabs(model->gradient[i]) > share * sensitivity(run->n, model, sizes, i))
      return false;
  return true;
}
