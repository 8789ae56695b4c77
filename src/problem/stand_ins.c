#include "problem/stand_ins.h"

#include "kernels/vector.h"

#include <math.h>

/* Each stand-in may call those before it, so each has two vectors of scratch to itself. */
enum { FOR_GRADIENT, FOR_HVP, FOR_HESSIAN, FOR_THIRD, STAND_INS };

/* How often a difference that left the objective's domain is tried again, 16 times shorter. */
enum { RETRIES = 8 };
/* How often the difference for a large entry is made 8 times shorter, at most. The factor differs
 * from a retry's, or two levels could take the same step and so agree. */
enum { OFFSET_LEVELS = 9 };

static ol_status scratch_for(ol_problem *problem, int stand_in, double **pair, ol_error *err) {
  if (!problem->differences) {
    problem->scratch.refused = 0;
    problem->differences = ol_pool_doubles(&problem->scratch, problem->size * 2 * STAND_INS);
    OL_TRY(ol_pool_check(&problem->scratch, err));
  }
  *pair = problem->differences + problem->size * 2 * stand_in;
  return OL_OK;
}

/* The power of two nearest below: adding it to x, or dividing by it, rounds least. */
static double round_step(double step) { return exp2(floor(log2(step))); }

typedef struct {
  double slope, noise; /* the latter is the rounding error that the slope may have */
  double level;        /* the mean of the two values */
} difference;

static ol_status central_difference(ol_problem *problem, double *probe, int64_t i, double step,
                                    difference *out, ol_error *err) {
  double center = probe[i], above, below;
  probe[i] = center + step;
  OL_TRY(ol_value(problem, probe, &above, err));
  probe[i] = center - step;
  OL_TRY(ol_value(problem, probe, &below, err));
  probe[i] = center;
  *out = (difference){(above - below) / (2 * step),
                      problem->epsilon * (fabs(above) + fabs(below)) / step, (above + below) / 2};
  return OL_OK;
}

/* Richardson's extrapolation from two central differences. Where they disagree by more than their
 * rounding explains, the entry's scale is shorter than the step, which then shrinks. */
static ol_status partial_derivative(ol_problem *problem, double *probe, int64_t i, double *partial,
                                    ol_error *err) {
  double step = round_step(pow(problem->epsilon, 0.25) * fmax(fabs(probe[i]), 1));
  double least_gap = INFINITY;
  *partial = NAN;
  for (int attempt = 0; attempt <= RETRIES; attempt++, step /= 16) {
    difference wide, narrow;
    OL_TRY(central_difference(problem, probe, i, 2 * step, &wide, err));
    OL_TRY(central_difference(problem, probe, i, step, &narrow, err));
    double gap = fabs(wide.slope - narrow.slope), center = narrow.level;
    /* Four equal values may all lie on the plain around a narrow well. */
    if (gap == 0 && narrow.slope == 0 && wide.level == narrow.level && attempt < RETRIES)
      OL_TRY(ol_value(problem, probe, &center, err));
    if (!isfinite(gap) || fabs(center - narrow.level) > 4 * narrow.noise * step)
      continue;
    /* Smoothness makes the gap shrink 256-fold; if it does not, rounding has taken over. */
    if (gap > least_gap / 4 && least_gap <= 0.01 * fabs(*partial))
      break;
    if (gap < least_gap) {
      least_gap = gap;
      *partial = narrow.slope + (narrow.slope - wide.slope) / 3;
    }
    if (gap <= 4 * narrow.noise + cbrt(problem->epsilon) * fabs(narrow.slope))
      break;
  }
  return OL_OK;
}

ol_status ol_gradient_by_differences(ol_problem *problem, const double *x, double *f, double *g,
                                     ol_error *err) {
  double *probe;
  OL_TRY(scratch_for(problem, FOR_GRADIENT, &probe, err));
  ol_copy(problem->size, x, probe);
  for (int64_t i = 0; i < problem->size; i++)
    OL_TRY(partial_derivative(problem, probe, i, &g[i], err));
  return f ? ol_value(problem, x, f, err) : OL_OK;
}

/* A vector that depends on the point: the gradient, or, given `u`, the product H u. */
static ol_status field_at(ol_problem *problem, const double *x, const double *u, double *out,
                          ol_error *err) {
  return u ? ol_hvp(problem, x, u, out, err) : ol_gradient(problem, x, NULL, out, err);
}

/* The field's derivative along v. No entry of x moves by more than a small share of its size, or of
 * 1, times `fineness`. */
static ol_status differentiate_field(ol_problem *problem, const double *x, const double *u,
                                     const double *v, double fineness, double *out, ol_error *err) {
  int64_t n = problem->size;
  double *probe, reach = 0;
  OL_TRY(scratch_for(problem, u ? FOR_THIRD : FOR_HVP, &probe, err));
  double *below = probe + n;
  for (int64_t i = 0; i < n; i++)
    reach = fmax(reach, fabs(v[i]) / (fineness * fmax(fabs(x[i]), 1)));
  if (reach == 0) {
    ol_scale(n, 0, v, out);
    return OL_OK;
  }
  double step =
      round_step(cbrt(u ? ol_hessian_epsilon(problem) : ol_gradient_epsilon(problem)) / reach);
  for (int attempt = 0; attempt <= RETRIES; attempt++, step /= 16) {
    ol_combine(n, 1, x, step, v, probe);
    OL_TRY(field_at(problem, probe, u, out, err));
    ol_combine(n, 1, x, -step, v, probe);
    OL_TRY(field_at(problem, probe, u, below, err));
    ol_combine(n, 0.5 / step, out, -0.5 / step, below, out);
    if (ol_all_finite(n, out))
      break;
  }
  return OL_OK;
}

/* A run of products at one point asks for the Hessian once. */
ol_status ol_hvp_by_hessian(ol_problem *problem, const double *x, const double *v, double *product,
                            ol_error *err) {
  int64_t n = problem->size;
  double *held_at;
  OL_TRY(scratch_for(problem, FOR_HVP, &held_at, err));
  bool held = problem->held_hessian && memcmp(held_at, x, (size_t)n * sizeof *x) == 0;
  if (!problem->held_hessian) {
    problem->scratch.refused = 0;
    problem->held_hessian = ol_pool_doubles(&problem->scratch, n * n);
    OL_TRY(ol_pool_check(&problem->scratch, err));
  }
  if (!held) {
    ol_fill(n, NAN, held_at);
    OL_TRY(ol_hessian(problem, x, problem->held_hessian, err));
    ol_copy(n, x, held_at);
  }
  for (int64_t i = 0; i < n; i++)
    product[i] = ol_dot(n, problem->held_hessian + i * n, v);
  return OL_OK;
}

/* A small entry of x may be near 0 or be in small units. Differences at its own size replace the
 * column if two of them agree with each other far better than with the column. */
static ol_status refine_small_column(ol_problem *problem, const double *x, double *unit, int64_t i,
                                     double *column, ol_error *err) {
  double *finer = unit + problem->size, size = fabs(x[i]);
  OL_TRY(differentiate_field(problem, x, NULL, unit, 4 * size, finer, err));
  double wider = finer[i];
  OL_TRY(differentiate_field(problem, x, NULL, unit, size, finer, err));
  double doubt = fabs(finer[i] - wider) + ol_hessian_epsilon(problem) * fabs(wider);
  if (doubt < 1e-3 * fabs(wider) && !(fabs(column[i] - wider) < 1e3 * doubt))
    ol_copy(problem->size, finer, column);
  return OL_OK;
}

/* A large entry of x may be an offset, around which the objective changes on a far shorter scale.
 * Ever shorter differences replace the column once two agree, unless the first bears it out. */
static ol_status refine_large_column(ol_problem *problem, const double *x, double *unit, int64_t i,
                                     double *column, ol_error *err) {
  double *finer = unit + problem->size, wider = column[i];
  for (int level = 1; level <= OFFSET_LEVELS; level++) {
    OL_TRY(differentiate_field(problem, x, NULL, unit, pow(8, -level), finer, err));
    if (fabs(finer[i] - wider) <= 1e-3 * fabs(wider)) {
      if (level > 1)
        ol_copy(problem->size, finer, column);
      break;
    }
    wider = finer[i];
  }
  return OL_OK;
}

ol_status ol_hessian_by_products(ol_problem *problem, const double *x, double *hessian,
                                 ol_error *err) {
  int64_t n = problem->size;
  double *unit;
  OL_TRY(scratch_for(problem, FOR_HESSIAN, &unit, err));
  ol_fill(n, 0, unit);
  for (int64_t i = 0; i < n; i++) {
    unit[i] = 1;
    OL_TRY(ol_hvp(problem, x, unit, hessian + i * n, err));
    if (!problem->kind->hvp && x[i] != 0 && fabs(x[i]) < 1e-3)
      OL_TRY(refine_small_column(problem, x, unit, i, hessian + i * n, err));
    if (!problem->kind->hvp && fabs(x[i]) > 100)
      OL_TRY(refine_large_column(problem, x, unit, i, hessian + i * n, err));
    unit[i] = 0;
  }
  return OL_OK;
}

ol_status ol_product_by_differences(ol_problem *problem, const double *x, const double *u,
                                    const double *v, double *product, ol_error *err) {
  return differentiate_field(problem, x, u, v, 1, product, err);
}
