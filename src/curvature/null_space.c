/* What the objective does along directions of no curvature. */
#include "curvature/survey.h"

#include "kernels/vector.h"
#include "linalg/product.h"

enum { RANDOM_STARTS = 2, SINGLE_STARTS = 6, SHARPENINGS = 2 };

typedef struct {
  ol_site *site;
  const ol_survey *survey;
  double *weights; /* of the flat rows, of unit length */
  double *u, *point, *product;
} trial;

static ol_status open_trial(ol_site *site, const ol_survey *survey, trial *t, ol_error *err) {
  ol_pool *pool = &site->memory;
  *t = (trial){site,
               survey,
               ol_pool_doubles(pool, survey->flat_count),
               ol_pool_doubles(pool, site->size),
               ol_pool_doubles(pool, site->size),
               ol_pool_doubles(pool, site->size)};
  return ol_pool_check(pool, err);
}

static int64_t start_count(const ol_survey *survey) {
  int64_t count = survey->flat_count;
  return count <= 1 ? count : RANDOM_STARTS + ol_min(count, SINGLE_STARTS);
}

static void combine_rows(trial *t) {
  int64_t count = t->survey->flat_count, n = t->site->size;
  double norm = ol_norm(count, t->weights);
  for (int64_t i = 0; i < count; i++)
    t->weights[i] /= norm;
  ol_gemm(OL_FLOAT64, false, false, 1, n, count, t->weights, count, t->survey->flat_rows, n, false,
          t->u, n);
}

/* Random mixtures meet any cubic term. Single rows follow, as one doubtful row blurs a mixture. */
static void start_at(trial *t, int64_t start) {
  int64_t count = t->survey->flat_count;
  if (start < RANDOM_STARTS) {
    ol_rng_fill_normal(&t->site->rng, count, t->weights);
  } else {
    ol_fill(count, 0, t->weights);
    t->weights[(start - RANDOM_STARTS) * count / ol_min(count, SINGLE_STARTS)] = 1;
  }
  combine_rows(t);
}

/* T(u, u, u), after power iterations that turn u toward where it is largest. */
static ol_status sharpen(trial *t, int iterations, double *cubic, ol_error *err) {
  int64_t count = t->survey->flat_count, n = t->site->size;
  for (;; iterations--) {
    OL_TRY(ol_third(t->site->problem, t->site->x, t->u, t->u, t->product, err));
    *cubic = ol_dot(n, t->u, t->product);
    if (iterations == 0 || *cubic == 0 || !isfinite(*cubic))
      return OL_OK;
    for (int64_t i = 0; i < count; i++)
      t->weights[i] += ol_dot(n, t->survey->flat_rows + i * n, t->product) / *cubic;
    combine_rows(t);
  }
}

static ol_status curvature_at(trial *t, double distance, double *curvature, ol_error *err) {
  ol_combine(t->site->size, 1, t->site->x, distance, t->u, t->point);
  OL_TRY(ol_hvp(t->site->problem, t->point, t->u, t->product, err));
  *curvature = ol_dot(t->site->size, t->u, t->product);
  return OL_OK;
}

/* Beside the minimum of x^4, or a curved valley of minima, the third derivative is small but not
 * zero. A real cubic term still rules the curvature at a distance where it dwarfs the doubt. */
static ol_status confirm(trial *t, double cubic, bool *real, ol_error *err) {
  double doubt = 0, here, ahead, behind, unit = 1 / ol_site_reach(t->site, t->u);
  for (int64_t i = 0; i < t->survey->flat_count; i++)
    doubt += t->weights[i] * t->weights[i] * t->survey->flat_doubts[i];
  OL_TRY(curvature_at(t, 0, &here, err));
  double least = fmax(1e3 * t->site->epsilon, 8 * t->site->stride) * unit;
  double distance = fmax(8 * fmax(doubt, fabs(here)) / fabs(cubic), least);
  *real = false;
  while (!*real && distance <= unit) {
    OL_TRY(curvature_at(t, distance, &ahead, err));
    OL_TRY(curvature_at(t, -distance, &behind, err));
    double expected = distance * cubic;
    *real = fabs(ahead - here - expected) < fabs(expected) / 4 &&
            fabs(here - behind - expected) < fabs(expected) / 4;
    distance *= 100;
  }
  return OL_OK;
}

ol_status ol_find_cubic_term(ol_site *site, const ol_survey *survey, double **downhill,
                             ol_error *err) {
  trial t;
  OL_TRY(open_trial(site, survey, &t, err));
  *downhill = NULL;
  for (int64_t start = 0; start < start_count(survey) && !*downhill; start++) {
    double cubic;
    bool real = false;
    start_at(&t, start);
    OL_TRY(sharpen(&t, start == 0 && survey->flat_count > 1 ? SHARPENINGS : 0, &cubic, err));
    if (cubic != 0 && isfinite(cubic))
      OL_TRY(confirm(&t, cubic, &real, err));
    if (real) {
      ol_scale(site->size, cubic > 0 ? -1 : 1, t.u, t.u);
      *downhill = t.u;
    }
  }
  return OL_OK;
}

ol_status ol_find_ascent(ol_site *site, const ol_survey *survey, bool *found, ol_error *err) {
  static const double reaches[] = {1e-4, 1e-3, 1e-2, 1e-1};
  trial t;
  OL_TRY(open_trial(site, survey, &t, err));
  *found = false;
  for (int64_t start = 0; start < start_count(survey) && !*found; start++) {
    start_at(&t, start);
    double unit = 1 / ol_site_reach(site, t.u), slope = ol_dot(site->size, site->g, t.u);
    for (int probe = 0; probe < 2 * OL_COUNT(reaches) && !*found; probe++) {
      double distance = (probe % 2 ? -unit : unit) * reaches[probe / 2], rise;
      OL_TRY(ol_site_rise(site, distance, t.u, t.point, &rise, err));
      double doubt = ol_max_abs(survey->flat_count, survey->flat_doubts) * distance * distance;
      *found = rise > fabs(slope * distance) + doubt + 16 * site->epsilon * fabs(site->value);
    }
  }
  return OL_OK;
}
