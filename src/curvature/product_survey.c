/* The study of a Hessian through its products: only the ends of the spectrum are looked at. */
#include "curvature/survey.h"

#include "curvature/balance.h"
#include "kernels/vector.h"
#include "linalg/eigenpairs.h"
#include "linalg/subproblem.h"

#include <float.h>

enum { STEP_PRODUCTS = 24 };
static const double ROUGH = 1e-2, FINE = 1e-7;

/* What is known of the lowest eigenvalue of H or of -H. */
typedef struct {
  double value, residual, noise, highest;
  bool settled;
} end;

typedef struct {
  ol_site *site;
  const ol_classify_options *options;
  int64_t n, products_left;
  ol_site_hessian binding;
  ol_operator hessian;
  ol_lanczos lanczos;
  ol_subproblem *subproblem;
  double slack; /* how much longer rounding could make the move along `lowest` */
  double *lowest, *step, *point, *product;
} study;

static ol_status search(study *s, ol_eigen_request request, end *found, ol_error *err) {
  ol_eigen_outcome outcome;
  int64_t before = s->lanczos.products;
  request.count = 1;
  request.max_products = ol_max(ol_min(request.max_products, s->products_left), 1);
  OL_TRY(ol_lowest_eigenpairs(&s->lanczos, &request, &outcome, err));
  s->products_left -= s->lanczos.products - before;
  double blur = 8 * s->site->noise * s->site->hessian_blur;
  *found = (end){s->lanczos.values[0], outcome.residual, ol_lanczos_noise(&s->lanczos) + blur,
                 outcome.highest, outcome.settled};
  return OL_OK;
}

/* Finds out on which side of `floor` the lowest eigenvalue of sign H lies. */
static ol_status search_against(study *s, double sign, double floor, end *found, ol_error *err) {
  s->binding.sign = sign;
  ol_lanczos_reset(&s->lanczos, &s->hessian);
  ol_eigen_request request = {
      .tolerance = ROUGH, .max_products = INT64_MAX, .has_floor = true, .floor = floor};
  return search(s, request, found, err);
}

/* Goes on with the last search, for as many products as the size allows. */
static ol_status refine(study *s, int64_t effort, end *found, ol_error *err) {
  end finer;
  if (s->options->verdict_only || s->products_left <= 0 || found->residual <= found->noise)
    return OL_OK;
  int64_t products = effort * ol_min(ol_max(20000000 / s->n, 20), 400);
  OL_TRY(search(s, (ol_eigen_request){.tolerance = FINE, .max_products = products}, &finer, err));
  finer.settled = found->settled;
  finer.highest = fmax(finer.highest, found->highest);
  *found = finer;
  return OL_OK;
}

static ol_status search_balanced(study *s, ol_balanced_products *balanced, end *low,
                                 ol_error *err) {
  end found;
  ol_operator matrix = ol_balanced_operator(balanced);
  ol_lanczos_reset(&s->lanczos, &matrix);
  ol_eigen_request request = {.tolerance = ROUGH, .max_products = INT64_MAX, .has_floor = true};
  OL_TRY(search(s, request, &found, err));
  if (!(found.value < -found.noise))
    return OL_OK;
  for (int64_t i = 0; i < s->n; i++)
    s->lowest[i] = balanced->units[i] * s->lanczos.basis[i];
  double length = ol_norm(s->n, s->lowest);
  ol_scale(s->n, 1 / length, s->lowest, s->lowest);
  *low = (end){found.value / length / length, INFINITY, found.noise / length / length, low->highest,
               true};
  return OL_OK;
}

/* Where the search has not told the lowest eigenvalue's sign, the unknowns' units may be to blame.
 * Taking them out keeps that sign, though not its size. Only a negative one is a proof: a positive
 * one might vanish at the stationary point. Differences and a constraint's bending have
 * errors in every row, which that would magnify. */
static ol_status search_without_units(study *s, int64_t products, end *low, ol_error *err) {
  ol_site *site = s->site;
  bool decided = low->value < -low->noise || (low->settled && low->value > low->noise);
  if (decided || !isnan(s->options->delta) || site->stride > 0 || site->face.normal)
    return OL_OK;
  double *memory = ol_pool_doubles(&site->memory, 5 * s->n), norm = s->lanczos.norm;
  OL_TRY(ol_pool_check(&site->memory, err));
  ol_balanced_products balanced = {s->hessian, memory, memory + s->n, &site->rng};
  bool uneven;
  OL_TRY(ol_balance_products(&balanced, memory + 2 * s->n, &uneven, err));
  s->products_left += products;
  if (uneven)
    OL_TRY(search_balanced(s, &balanced, low, err));
  s->lanczos.norm = norm;
  return OL_OK;
}

/* An approximate Newton step: along the lowest vector, and by a short Krylov solve elsewhere. */
static ol_status estimate_step(study *s, const end *low, double *move, ol_error *err) {
  ol_site *site = s->site;
  double slope = ol_dot(s->n, s->lowest, site->g), size = ol_norm(s->n, site->x);
  double rounding = 8 * site->gradient_epsilon * (s->lanczos.norm * size + site->gradient_blur);
  double longest = 1 / ol_site_reach(site, s->lowest);
  OL_TRY(ol_site_measure_noise(site, err));
  double blur = ol_site_noise_along(site, s->lowest, s->product);
  double curvature = fmax(fabs(low->value), DBL_MIN);
  *move = fabs(slope) <= rounding + 4 * blur ? 0 : -slope / copysign(curvature, low->value);
  *move = fmax(-longest, fmin(*move, longest));
  /* The vector is inexact, and so picks up a little of the other slopes. */
  if (fabs(*move) > OL_NEAR * longest && fabs(slope) <= OL_NEAR * site->grad_norm)
    *move = 0;
  s->slack = fabs(low->value) <= low->noise
                 ? 0
                 : fmin((blur + (*move == 0) * fabs(slope)) / curvature, longest);
  ol_combine(s->n, 1, site->g, -slope, s->lowest, s->product);
  double rest = ol_norm(s->n, s->product);
  if (rest <= rounding)
    return OL_OK;
  s->subproblem = ol_subproblem_new(s->n, err);
  if (!s->subproblem)
    return OL_NO_MEMORY;
  ol_step step;
  ol_krylov_options options = {.tolerance = ROUGH * ROUGH, .max_products = STEP_PRODUCTS};
  /* On an indefinite or singular matrix the minimizer would run off to the boundary. */
  ol_site_hessian convex = {site, 1, fmax(1e-8 * s->lanczos.norm - 2 * low->value, 0)};
  ol_operator shifted = ol_site_operator(&convex);
  ol_subproblem_set_operator(s->subproblem, &shifted, s->product, &options);
  return ol_trust_region_step(s->subproblem, size + sqrt((double)s->n), s->step, &step, err);
}

static ol_status change_at(study *s, double sign, const end *low, double *change, ol_error *err) {
  ol_combine(s->n, 1, s->site->x, sign, s->step, s->point);
  OL_TRY(ol_hvp(s->site->problem, s->point, s->lowest, s->product, err));
  *change = ol_dot(s->n, s->lowest, s->product) - low->value;
  return OL_OK;
}

/* How far the lowest eigenvalue must be from zero to count. `step` holds the Newton step. */
static ol_status measure_doubt(study *s, const end *low, double *doubt, ol_error *err) {
  double ahead, behind;
  ol_site_jitter(s->site, s->point);
  ol_combine(s->n, OL_PROBE_STEPS, s->step, s->site->stride > 0 ? 0 : 1, s->point, s->step);
  OL_TRY(change_at(s, 1, low, &ahead, err));
  OL_TRY(change_at(s, -1, low, &behind, err));
  double change = 2 * fmax(fabs(ahead), fabs(behind));
  if (s->site->stride > 0) {
    ol_site_jitter(s->site, s->step);
    OL_TRY(change_at(s, 1, low, &ahead, err));
    OL_TRY(change_at(s, -1, low, &behind, err));
    change += fabs(ahead + behind);
  }
  *doubt = fmax(isfinite(change) ? change : fabs(low->value), low->noise);
  return OL_OK;
}

static ol_status judge_lowest(study *s, const end *low, ol_survey *survey, double *doubt,
                              ol_error *err) {
  double move, delta = s->options->delta;
  bool given = ol_stationarity_is_given(s->site, s->options, &survey->stationary);
  *doubt = isnan(delta) ? low->noise : delta;
  if (given && (!survey->stationary || !isnan(delta)))
    return OL_OK;
  OL_TRY(estimate_step(s, low, &move, err));
  bool rest_is_short = ol_step_is_negligible(s->site, s->step, NULL, true);
  ol_axpy(s->n, move, s->lowest, s->step);
  bool all_is_short = ol_step_is_negligible(s->site, s->step, NULL, low->value < 0);
  if (!given && !(rest_is_short && fabs(move) * ol_site_reach(s->site, s->lowest) <= OL_NEAR))
    return OL_OK;
  double measured;
  ol_axpy(s->n, copysign(s->slack, move), s->lowest, s->step);
  OL_TRY(measure_doubt(s, low, &measured, err));
  survey->stationary = given || all_is_short || fabs(low->value) <= measured;
  if (survey->stationary && isnan(delta))
    *doubt = measured;
  return OL_OK;
}

static bool is_accurate(const end *found, double tolerance) {
  return found->residual <= fmax(tolerance * fabs(found->value), found->noise);
}

/* The top of the spectrum tells a maximum from a saddle. */
static ol_status look_at_top(study *s, double doubt, ol_survey *survey, ol_classification *out,
                             ol_error *err) {
  bool needed = survey->falls && !survey->rises && survey->stationary;
  if (!needed && s->options->verdict_only)
    return OL_OK;
  end top;
  if (needed) {
    OL_TRY(search_against(s, -1, doubt, &top, err));
    survey->rises = top.value < -doubt;
    survey->flat = fabs(top.value) <= doubt;
    if (!top.settled && !survey->rises)
      out->note = "the search for the largest eigenvalue did not converge";
    if (survey->flat)
      survey->flat_rows = memcpy(s->step, s->lanczos.basis, (size_t)s->n * sizeof(double));
  } else {
    s->binding.sign = -1;
    ol_lanczos_reset(&s->lanczos, &s->hessian);
    top = (end){.residual = INFINITY, .value = NAN};
  }
  OL_TRY(refine(s, 1, &top, err));
  if (is_accurate(&top, 1e-4))
    out->lambda_max = 0 - top.value;
  return OL_OK;
}

static ol_status run(study *s, ol_survey *survey, ol_classification *out, ol_error *err) {
  ol_pool *pool = &s->site->memory;
  double **vectors[] = {&s->lowest, &s->step, &s->point, &s->product};
  for (int v = 0; v < OL_COUNT(vectors); v++)
    *vectors[v] = ol_pool_doubles(pool, s->n);
  survey->flat_doubts = ol_pool_doubles(pool, 1);
  OL_TRY(ol_pool_check(pool, err));
  OL_TRY(ol_lanczos_init(&s->lanczos, s->n, ol_eigen_capacity(s->n, 1), err));

  end low;
  /* A budget that the user gave is kept to. */
  int64_t reserve =
      s->options->max_products == 0 || s->options->verdict_only ? s->products_left / 2 : 0;
  double delta = s->options->delta, doubt;
  OL_TRY(search_against(s, 1, isnan(delta) ? 0 : -delta, &low, err));
  bool bounded_below = low.settled;
  if (delta > 0 && low.settled && low.value > delta)
    OL_TRY(search_against(s, 1, delta, &low, err));
  OL_TRY(refine(s, 4, &low, err));
  ol_copy(s->n, s->lanczos.basis, s->lowest);
  if (reserve > 0)
    OL_TRY(search_without_units(s, reserve, &low, err));
  OL_TRY(judge_lowest(s, &low, survey, &doubt, err));

  /* A negative Rayleigh quotient is a proof by itself, whether or not the search has converged. */
  survey->falls = low.value < -doubt;
  survey->rises = low.highest > doubt;
  survey->flat = !survey->falls && (low.value <= doubt || !low.settled);
  survey->downhill = survey->flat_rows = s->lowest;
  survey->flat_doubts[0] = doubt + fmin(low.residual, s->lanczos.norm);
  double slope = fabs(ol_dot(s->n, s->lowest, s->site->g)) * ol_site_reach(s->site, s->lowest);
  if (fabs(low.value) <= low.noise || slope > OL_NEAR * fabs(low.value))
    survey->far_step = s->lowest;
  survey->norm = s->lanczos.norm;
  out->delta = doubt;
  if (!survey->falls && !bounded_below) {
    out->note = "the search for the least eigenvalue did not converge";
    return OL_OK;
  }
  if (is_accurate(&low, ROUGH))
    out->lambda_min = low.value;
  if (!survey->falls)
    out->index = 0;
  if (!survey->falls && !survey->flat)
    out->nullity = 0;
  OL_TRY(look_at_top(s, doubt, survey, out, err));
  survey->flat_count = survey->flat;
  return OL_OK;
}

ol_status ol_survey_by_products(ol_site *site, const ol_classify_options *options,
                                ol_survey *survey, ol_classification *out, ol_error *err) {
  study s = {.site = site,
             .options = options,
             .n = site->size,
             .products_left = options->max_products > 0 ? options->max_products
                                                        : ol_default_products(site->size),
             .binding = {site, 1, 0}};
  s.hessian = ol_site_operator(&s.binding);
  ol_status status = run(&s, survey, out, err);
  ol_lanczos_free(&s.lanczos);
  ol_subproblem_free(s.subproblem);
  if (status != OL_NUMERIC)
    return status;
  out->note = "the Hessian is not finite";
  out->not_finite = true;
  return OL_OK;
}
