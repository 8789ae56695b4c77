#include "methods/dense_search.h"

#include "kernels/vector.h"
#include "methods/escape.h"
#include "methods/probe.h"
#include "methods/scout.h"
#include "methods/verdict.h"

enum { MARQUARDT, NEWTON, KINKS };

/* Gauss-Newton's model is poor under large residuals: this many slow steps hand over to Newton. */
#define SLOW_STEPS 40
#define SLOW_GAIN 1e-5
/* The steps after which a run is taken to crawl. */
#define CRAWL 1000
#define KINK_LIMIT 400
#define JOLTS 8
#define FRUITLESS_RUNS 3
#define TRIFLING_STEPS 100
/* The eigenvectors that are probed, flattest first, and the random blends of the flat ones. */
#define PROBED_VECTORS 16
#define PROBED_BLENDS 8
#define ALWAYS_PROBED 200

ol_status ol_dense_search_start(ol_run *run, ol_dense_search *search, ol_error *err) {
  search->has_marquardt = run->problem->residual_count > 0 && !run->prox && ol_marquardt_fits(run);
  search->has_kinks = run->n <= KINK_LIMIT && !run->prox;
  search->at.stage = search->has_marquardt ? MARQUARDT : NEWTON;
  search->first_value = NAN;
  ol_iterate_take(run, &search->spare);
  ol_run_keep(run, "dense_stage", OL_INT64, sizeof search->at / sizeof(int64_t), &search->at);
  ol_run_keep(run, "first_value", OL_FLOAT64, 1, &search->first_value);
  ol_progress_start(run, &search->progress, (const char *[]){"dense_reach", "dense_progress"});
  if (search->has_marquardt) {
    search->marquardt = (ol_marquardt){.damping = NAN, .geodesic = true};
    ol_marquardt_start(run, &search->marquardt);
  }
  if (search->has_kinks)
    ol_kinks_start(run, &search->kinks);
  return ol_scaled_newton_start(run, &search->newton, err);
}

void ol_dense_search_release(ol_dense_search *search) {
  ol_marquardt_release(&search->marquardt);
  ol_scaled_newton_release(&search->newton);
  ol_kinks_release(&search->kinks);
}

static void enter(const ol_run *run, ol_dense_search *search, int64_t stage) {
  search->at.stage = stage;
  search->at.began = run->iteration;
  search->at.slow = search->at.jolts = search->at.retried = 0;
  search->kinks.started = false;
  ol_scaled_newton_forget(run, &search->newton);
  double lowest = search->progress.seen.lowest;
  ol_progress_forget(&search->progress);
  search->progress.seen.lowest = lowest;
}

void ol_dense_search_restart(const ol_run *run, ol_dense_search *search) {
  ol_progress_forget(&search->progress);
  search->at.fruitless = 0;
  enter(run, search, search->has_marquardt ? MARQUARDT : NEWTON);
}

static ol_status marquardt_step(ol_run *run, ol_dense_search *search, ol_error *err) {
  double before = run->here.f;
  bool moved;
  OL_TRY(ol_marquardt_step(run, &search->marquardt, &search->progress, &moved, err));
  search->at.slow += before - run->here.f < SLOW_GAIN * before;
  if (!moved || search->at.slow >= SLOW_STEPS || ol_progress_exhausted(&search->progress))
    enter(run, search, NEWTON);
  return OL_OK;
}

/* Adds up the eigenvectors from `first` to `last`, with random weights if there are several. */
static void blend(ol_run *run, const ol_balanced *model, const double *typical, int64_t first,
                  int64_t last, double *direction) {
  int64_t n = run->n;
  ol_fill(n, 0, direction);
  for (int64_t k = first; k <= last; k++)
    ol_axpy(n, first < last ? ol_rng_normal(run->rng) : 1, model->vectors + k * n, direction);
  for (int64_t i = 0; i < n; i++)
    direction[i] *= model->held[i] ? 0 : model->unit[i] > 0 ? 1 / model->unit[i] : typical[i];
}

static ol_status probe_flat_directions(ol_run *run, ol_dense_search *search, bool *moved,
                                       ol_error *err) {
  int64_t n = run->n, flat = 0;
  ol_balanced *model = &search->newton.model;
  *moved = false;
  if (run->problem->convex || (model->definite && n > ALWAYS_PROBED))
    return OL_OK;
  if (model->definite)
    OL_TRY(ol_balanced_decompose(run, model, err));
  while (flat < n && model->values[flat] < sqrt(run->problem->epsilon))
    flat++;
  int64_t vectors = ol_min(n, PROBED_VECTORS), blends = flat > 1 ? PROBED_BLENDS * 2 : 0;
  for (int64_t k = 0; k < vectors + blends && !*moved; k++) {
    double *direction = search->newton.step;
    blend(run, model, search->progress.typical, k < vectors ? k : 0, k < vectors ? k : flat - 1,
          direction);
    OL_TRY(ol_probe(run, &search->progress, direction, moved, err));
  }
  return OL_OK;
}

/* Whether what is left of the gradient promises no gain that f could show, or is rounding itself.
 */
static bool is_stationary(const ol_run *run, const ol_dense_search *search) {
  const ol_balanced *model = &search->newton.model;
  double rounding = ol_gradient_epsilon(run->problem);
  double noise = 4 * run->problem->epsilon * fabs(run->here.f);
  /* Kinks scatter the values too, so the measured noise counts only once BFGS has had its turn. */
  if (!search->has_kinks || search->at.fruitless > 0)
    noise += search->progress.seen.noise / 16;
  return ol_balanced_explains(run, model, search->progress.typical, 64 * rounding) ||
         (model->convex && model->decrease <= noise);
}

static ol_status give_up(ol_run *run, ol_error *err) {
  return ol_run_give_up(run, "no step lowers the value", err);
}

/* The derivatives of one smooth piece say nothing of the point. */
static void withhold_classification(ol_run *run) {
  ol_classification_release(&run->point);
  run->point = (ol_classification){.kind = OL_POINT_DEGENERATE,
                                   .order = 2,
                                   .free_count = run->n,
                                   .index = -1,
                                   .nullity = -1,
                                   .delta = NAN,
                                   .lambda_min = NAN,
                                   .lambda_max = NAN,
                                   .grad_norm = run->here.grad_norm,
                                   .note = "the objective is not smooth at this point"};
  ol_keep_classification(run);
}

static ol_status end_at_kink(ol_run *run, ol_dense_search *search, ol_error *err) {
  double radius = 0;
  if (isnan(run->settings.tol))
    OL_TRY(ol_kinks_certify(run, &search->kinks, &search->progress, &radius, err));
  if (radius > 0) {
    ol_run_finish(run, OL_CONVERGED, "kink",
                  "no step lowers the value, and the gradients within %.2g of x (relative) have 0 "
                  "in their convex hull",
                  radius);
    withhold_classification(run);
  }
  return OL_OK;
}

static ol_status end_newton(ol_run *run, ol_dense_search *search, ol_error *err) {
  bool stationary = is_stationary(run, search);
  if (!stationary && !search->at.retried) {
    enter(run, search, NEWTON);
    search->at.retried = true;
    search->newton.shape = OL_REGION_CURVED;
    return run->prox ? OL_OK : ol_progress_measure_noise(run, &search->progress, err);
  }
  OL_TRY(give_up(run, err));
  if (run->outcome == OL_RUNNING)
    return OL_OK;
  if (!stationary && run->outcome == OL_STALLED && search->has_kinks) {
    if (search->at.fruitless >= FRUITLESS_RUNS)
      return end_at_kink(run, search, err);
    run->outcome = OL_RUNNING;
    enter(run, search, KINKS);
    return OL_OK;
  }
  if (stationary && run->outcome == OL_STALLED && isnan(run->settings.tol))
    ol_run_finish(run, OL_CONVERGED, "precision",
                  "Newton's step would gain %.3g, which is lost in rounding (gradient norm %.3g)",
                  search->newton.model.decrease, run->here.grad_norm);
  bool moved = false;
  if (stationary || run->outcome == OL_CONVERGED)
    OL_TRY(probe_flat_directions(run, search, &moved, err));
  if (moved) {
    run->outcome = OL_RUNNING;
    ol_dense_search_restart(run, search);
  }
  return OL_OK;
}

/* Toward a singular minimum, steps can go on gaining amounts that no longer mean anything. */
static bool gains_are_trifling(const ol_run *run, const ol_dense_search *search) {
  const ol_progress *progress = &search->progress;
  double epsilon = run->problem->epsilon;
  return progress->seen.last_predicted <= epsilon * epsilon * progress->seen.greatest_gain &&
         ol_balanced_explains(run, &search->newton.model, progress->typical, sqrt(epsilon));
}

static ol_status newton_step(ol_run *run, ol_dense_search *search, ol_error *err) {
  bool moved = false;
  OL_TRY(ol_balanced_update(run, &search->newton.model, &search->progress, err));
  search->at.jolts += ol_scaled_newton_crossed_kink(run, &search->newton, &search->progress);
  if (search->at.jolts >= JOLTS && search->has_kinks && search->at.fruitless < FRUITLESS_RUNS) {
    enter(run, search, KINKS);
    return OL_OK;
  }
  search->at.slow += gains_are_trifling(run, search);
  if (!ol_progress_exhausted(&search->progress) && search->at.slow < TRIFLING_STEPS)
    OL_TRY(ol_scaled_newton_step(run, &search->newton, &search->progress, &moved, err));
  return moved ? OL_OK : end_newton(run, search, err);
}

static ol_status kink_step(ol_run *run, ol_dense_search *search, ol_error *err) {
  bool moved;
  OL_TRY(ol_kinks_step(run, &search->kinks, &search->progress, &moved, err));
  if (!moved) {
    search->at.fruitless = run->iteration > search->at.began ? 0 : search->at.fruitless + 1;
    enter(run, search, NEWTON);
  }
  return OL_OK;
}

/* A value such as -log x falls without bound, but too slowly to pass the driver's threshold. */
static void test_divergence(ol_run *run, const ol_dense_search *search, double gain) {
  double far = run->problem->dtype == OL_FLOAT32 ? 1e15 : 1e100,
         size = ol_max_abs(run->n, run->here.x);
  if (size < far * fmax(ol_max_abs(run->n, run->x0), 1))
    return;
  if (gain > 1e-4 * (search->first_value - run->here.f))
    ol_run_finish(run, OL_UNBOUNDED, "unbounded",
                  "x has grown to %.3g and the value, %.6g, still falls", size, run->here.f);
  else
    ol_run_finish(run, OL_STALLED, "diverged",
                  "x has grown to %.3g while the value levels off: there seems to be no minimizer",
                  size);
}

static ol_status seek_second_opinion(ol_run *run, ol_dense_search *search, ol_error *err) {
  double f = run->here.f, epsilon = run->problem->epsilon, lowest = search->progress.seen.lowest;
  double margin = sqrt(epsilon) * fabs(f) + 1e8 * epsilon * epsilon * (search->first_value - f);
  ol_outcome outcome = run->outcome;
  bool moved, classified = run->classified;
  search->at.may_scout = false;
  ol_run_resume(run);
  OL_TRY(
      ol_scout(run, &search->newton, &search->progress, &search->spare, f - margin, &moved, err));
  search->progress.seen.lowest = lowest;
  search->at.fruitless = 0;
  enter(run, search, NEWTON);
  if (!moved) {
    run->outcome = outcome;
    run->classified = classified;
  }
  return OL_OK;
}

static ol_status test_doubts(ol_run *run, ol_dense_search *search, ol_error *err) {
  bool crawls = ++search->at.steps == CRAWL && run->outcome == OL_RUNNING;
  bool flat = run->outcome == OL_CONVERGED && (!search->newton.model.definite || run->classified);
  if (crawls)
    search->newton.shape = OL_REGION_CURVED;
  if (search->at.may_scout && run->iteration > 0 && (crawls || flat || run->outcome == OL_STALLED))
    return seek_second_opinion(run, search, err);
  if (crawls && search->at.stage == NEWTON)
    enter(run, search, NEWTON);
  return OL_OK;
}

ol_status ol_dense_search_step(ol_run *run, ol_dense_search *search, ol_error *err) {
  double before = run->here.f;
  if (isnan(search->first_value))
    search->first_value = before;
  if (search->at.stage == MARQUARDT)
    OL_TRY(marquardt_step(run, search, err));
  else if (search->at.stage == NEWTON)
    OL_TRY(newton_step(run, search, err));
  else
    OL_TRY(kink_step(run, search, err));
  if (run->outcome == OL_RUNNING && run->here.f < before)
    test_divergence(run, search, before - run->here.f);
  return test_doubts(run, search, err);
}
