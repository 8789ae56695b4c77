#include "curvature/classify.h"

#include "curvature/survey.h"
#include "kernels/vector.h"

const char *const ol_point_kind_names[] = {"minimum",    "maximum",       "saddle",
                                           "degenerate", "nonstationary", NULL};

void ol_classification_release(ol_classification *classification) {
  ol_pool_free(&classification->memory);
  *classification = (ol_classification){.kind = OL_POINT_DEGENERATE,
                                        .order = 2,
                                        .free_count = -1,
                                        .index = -1,
                                        .nullity = -1,
                                        .delta = NAN,
                                        .lambda_min = NAN,
                                        .lambda_max = NAN,
                                        .grad_norm = NAN};
}

static ol_status set_direction(const ol_site *site, const double *v, double sign,
                               ol_classification *out, ol_error *err) {
  int64_t n = site->whole->size;
  double *direction = ol_pool_take_raw(&out->memory, n, sizeof(double));
  OL_TRY(ol_pool_check(&out->memory, err));
  ol_site_lift(site, v, direction);
  double length = sign * ol_norm(n, direction);
  for (int64_t i = 0; i < n; i++)
    direction[i] = direction[i] / length + 0; /* adding 0 turns -0 into 0 */
  out->direction = direction;
  return OL_OK;
}

/* Whether sign times the direction stays on the open side of every bound that bears no force. */
static bool is_feasible(const ol_site *site, const double *direction, double sign) {
  for (int64_t i = 0; site->face.freedom && i < site->whole->size; i++) {
    ol_freedom freedom = site->face.freedom[i];
    double move = sign * direction[i];
    if ((freedom == OL_ONLY_RISES && move < -1e-8) || (freedom == OL_ONLY_FALLS && move > 1e-8))
      return false;
  }
  return true;
}

/* Gives the verdict `kind` if the direction, or its opposite where that is as good, may be taken.
 */
static void conclude(const ol_site *site, ol_point_kind kind, bool either_way,
                     ol_classification *out) {
  if (either_way && !is_feasible(site, out->direction, 1))
    ol_scale(site->whole->size, -1, out->direction, out->direction);
  if (is_feasible(site, out->direction, 1)) {
    out->kind = kind;
    return;
  }
  out->direction = NULL;
  out->order = 2;
  out->note = "the way down that was found crosses a bound";
}

static ol_status judge_descent(ol_site *site, const ol_survey *survey, ol_classification *out,
                               ol_error *err) {
  bool rises = survey->rises || site->face.can_rise;
  if (!rises && survey->flat)
    OL_TRY(ol_find_ascent(site, survey, &rises, err));
  double sign = ol_dot(site->size, site->g, survey->downhill) > 0 ? -1 : 1;
  OL_TRY(set_direction(site, survey->downhill, sign, out, err));
  bool undecided = survey->flat || out->note;
  conclude(site,
           rises       ? OL_POINT_SADDLE
           : undecided ? OL_POINT_DEGENERATE
                       : OL_POINT_MAXIMUM,
           true, out);
  return OL_OK;
}

static ol_status judge_null_space(ol_site *site, const ol_survey *survey, ol_classification *out,
                                  ol_error *err) {
  double *downhill;
  OL_TRY(ol_find_cubic_term(site, survey, &downhill, err));
  if (!downhill)
    return OL_OK;
  out->order = 3;
  OL_TRY(set_direction(site, downhill, 1, out, err));
  conclude(site, OL_POINT_SADDLE, false, out);
  return OL_OK;
}

/* `*sloped` says whether that has settled it. A way down that crosses a bound proves nothing. */
static ol_status judge_slopes(ol_site *site, const ol_survey *survey, ol_classification *out,
                              bool *sloped, ol_error *err) {
  double *downhill;
  OL_TRY(ol_find_hidden_slope(site, survey, &downhill, err));
  if (downhill)
    OL_TRY(set_direction(site, downhill, 1, out, err));
  *sloped = downhill && is_feasible(site, out->direction, 1);
  if (*sloped)
    out->kind = OL_POINT_NONSTATIONARY;
  else
    out->direction = NULL;
  return OL_OK;
}

/* A convex loss with an l2 term curves up everywhere, but perhaps along an intercept. That spares a
 * large model's verdict the memory of a Lanczos basis. */
static ol_status curves_up_by_form(ol_site *site, bool *curves_up, ol_error *err) {
  ol_problem *problem = site->whole;
  int64_t n = problem->size;
  *curves_up = problem->convex && problem->l2 > 0 && problem->intercepts <= 1 && !site->face.prox;
  if (!*curves_up || problem->intercepts == 0)
    return OL_OK;
  double *along = ol_pool_doubles(&site->memory, n), *product = ol_pool_doubles(&site->memory, n);
  OL_TRY(ol_pool_check(&site->memory, err));
  along[n - 1] = 1;
  OL_TRY(ol_hvp(problem, site->x, along, product, err));
  *curves_up = product[n - 1] > sqrt(site->epsilon) * problem->l2;
  return OL_OK;
}

static ol_status judge(ol_site *site, const ol_classify_options *options, ol_classification *out,
                       ol_error *err) {
  out->grad_norm = site->grad_norm;
  if (isnan(site->grad_norm)) {
    out->note = isfinite(site->value) ? "the gradient is not finite" : "the value is not finite";
    out->not_finite = true;
    return OL_OK;
  }
  out->free_count = site->size;
  /* If nothing better is learned, a gradient counts unless the options excuse it. */
  ol_survey survey = {0};
  bool given = ol_stationarity_is_given(site, options, &survey.stationary), sloped = false;
  bool curves_up = false;
  if (options->verdict_only && survey.stationary && site->size > OL_DENSE_LIMIT)
    OL_TRY(curves_up_by_form(site, &curves_up, err));
  if (curves_up) {
    out->kind = OL_POINT_MINIMUM;
    out->second_order = true;
    out->index = out->nullity = 0;
    return OL_OK;
  }
  if (site->size == 0)
    out->index = out->nullity = 0;
  else if (site->size > OL_DENSE_LIMIT || options->matrix_free)
    OL_TRY(ol_survey_by_products(site, options, &survey, out, err));
  else
    OL_TRY(ol_survey_dense(site, options, &survey, out, err));

  if (!survey.stationary) {
    out->kind = OL_POINT_NONSTATIONARY;
    return set_direction(site, site->g, -1, out, err);
  }
  if (!given || options->doubts_slopes)
    OL_TRY(judge_slopes(site, &survey, out, &sloped, err));
  if (sloped)
    return OL_OK;
  if (!survey.flat && !(survey.falls && survey.rises) && ol_site_is_kink(site, survey.norm))
    out->note = "the gradient jumps here, so second derivatives do not decide";
  if (survey.falls)
    return judge_descent(site, &survey, out, err);
  if (out->note)
    return OL_OK;
  out->second_order = true;
  if (survey.flat)
    return judge_null_space(site, &survey, out, err);
  out->kind = OL_POINT_MINIMUM;
  return OL_OK;
}

ol_status ol_classify(ol_problem *problem, const double *x, const ol_classify_options *options,
                      ol_classification *out, ol_error *err) {
  ol_classification_release(out);
  if (options->prox && options->prox->form == OL_PROX_CUSTOM) {
    out->note = "the curvature of a custom penalty is not known";
    return OL_OK;
  }
  ol_site site;
  ol_status status = ol_site_open(problem, x, options->prox, &site, err);
  if (status == OL_OK)
    status = judge(&site, options, out, err);
  ol_site_close(&site);
  return status;
}
