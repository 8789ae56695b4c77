#include "methods/default/dense_search.h"

#include "kernels/vector.h"
#include "methods/default/probe.h"
#include "methods/default/scout.h"
#include "methods/parts/iterate.h"
#include "methods/parts/verdict.h"

#include <float.h>

enum { MARQUARDT, NEWTON, KINKS };

/* Gauss-Newton's model is poor under large residuals: this many slow steps hand over to Newton. */
#define SLOW_STEPS 40
#define SLOW_GAIN 1e-5
/* The steps after which a run is taken to crawl. */
#define CRAWL 1000
#define JOLTS 8
#define TRIFLING_STEPS 100
/* The eigenvectors that are probed, flattest first, and the random blends of the flat ones. */
#define PROBED_VECTORS 16
#define PROBED_BLENDS 8
#define MEAGER_PROBES 40
#define ALWAYS_PROBED 200

ol_status ol_dense_search_start(ol_run *run, ol_dense_search *search, ol_error *err) {
  search->has_marquardt = run->problem->residual_count > 0 && !run->prox && ol_marquardt_fits(run);
  search->has_kinks = ol_kinks_fit(run);
  search->at.stage = search->has_marquardt ? MARQUARDT : NEWTON;
  ol_iterate_take(run, &search->spare);
  ol_run_keep(run, "dense_stage", OL_INT64, sizeof search->at / sizeof(int64_t), &search->at);
  ol_run_keep(run, "first", OL_FLOAT64, sizeof search->first / sizeof(double), &search->first);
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
    OL_TRY(ol_probe(run, &search->progress, direction, false, moved, err));
  }
  return OL_OK;
}

/* Whether Newton's step promises no gain that f could show, or the gradient is rounding itself. */
static bool is_stationary(const ol_run *run, const ol_dense_search *search) {
  const ol_balanced *model = &search->newton.model;
  double rounding = ol_gradient_epsilon(run->problem);
  double noise = 4 * run->problem->epsilon * fabs(run->here.f) + search->progress.seen.noise / 16;
  return model->convex &&
         (model->decrease <= noise ||
          ol_balanced_explains(run, model, search->progress.typical, 64 * rounding));
}

/* The end of an exponential tail, as of a logistic loss on separable data: the gradient is never
 * small beside the curvature, but it has all but vanished, and so has the gain that is left. */
static bool has_faded(const ol_run *run, const ol_dense_search *search) {
  double epsilon = run->problem->epsilon, f = fabs(run->here.f);
  bool flat = run->here.grad_norm <= pow(epsilon, 0.75) * search->first.grad_norm;
  return flat && (f < DBL_MIN || search->newton.model.decrease <= 4 * epsilon * f);
}

static void finish_in_rounding(ol_run *run, const ol_dense_search *search) {
  ol_run_finish(run, OL_CONVERGED, "precision",
                "Newton's step would gain %.3g, which is lost in rounding (gradient norm %.3g)",
                search->newton.model.decrease, run->here.grad_norm);
}

/* The driver has found more gradient than rounding x explains. That is a kink, or noise. */
static ol_status judge_stall(ol_run *run, ol_dense_search *search, ol_error *err) {
  bool stationary = is_stationary(run, search), has_tol = !isnan(run->settings.tol);
  if (has_faded(run, search) || (has_tol && stationary && search->newton.model.definite)) {
    if (!has_tol)
      finish_in_rounding(run, search);
    return OL_OK;
  }
  if (!search->at.retried) {
    ol_run_resume(run);
    enter(run, search, NEWTON);
    search->at.retried = true;
    search->newton.shape = OL_REGION_CURVED;
    return run->prox ? OL_OK : ol_progress_measure_noise(run, &search->progress, err);
  }
  if (search->has_kinks && search->at.fruitless < OL_FRUITLESS_RUNS) {
    ol_run_resume(run);
    enter(run, search, KINKS);
    return OL_OK;
  }
  if (has_tol)
    return OL_OK;
  if (stationary)
    finish_in_rounding(run, search);
  else if (search->has_kinks)
    OL_TRY(ol_kinks_judge(run, &search->kinks, &search->progress, err));
  return OL_OK;
}

/* Probes that keep finding a little mean a valley too flat for the Hessian's digits. BFGS can
 * follow one some way, since it sees only gradients. */
static void go_on_after_probe(ol_run *run, ol_dense_search *search, double gain) {
  search->at.meager += gain < sqrt(run->problem->epsilon) * search->progress.seen.greatest_gain;
  ol_dense_search_restart(run, search);
  if (search->at.meager >= MEAGER_PROBES)
    ol_run_finish(run, OL_STALLED, "progress",
                  "the value still falls, by %.2g a step, along a valley too flat for the "
                  "arithmetic to resolve",
                  gain);
  else if (search->at.meager % 4 == 3 && search->has_kinks)
    enter(run, search, KINKS);
}

static ol_status end_newton(ol_run *run, ol_dense_search *search, ol_error *err) {
  OL_TRY(ol_run_give_up(run, "no step lowers the value", err));
  if (run->outcome == OL_STALLED)
    OL_TRY(judge_stall(run, search, err));
  if (run->outcome != OL_CONVERGED || run->classified)
    return OL_OK;
  double before = run->here.f;
  bool moved;
  run->outcome = OL_RUNNING; /* in case the probes are interrupted */
  OL_TRY(probe_flat_directions(run, search, &moved, err));
  if (moved)
    go_on_after_probe(run, search, before - run->here.f);
  else
    run->outcome = OL_CONVERGED;
  return OL_OK;
}

/* Toward a singular minimum, steps can go on gaining amounts that no longer mean anything. */
static bool gains_are_trifling(const ol_run *run, const ol_dense_search *search) {
  const ol_progress *progress = &search->progress;
  double epsilon = run->problem->epsilon;
  if (search->newton.last.predicted > 0 &&
      ol_progress_relative(run, progress, search->newton.step) < epsilon)
    return true;
  return progress->seen.last_predicted <= epsilon * epsilon * progress->seen.greatest_gain &&
         ol_balanced_explains(run, &search->newton.model, progress->typical, sqrt(epsilon));
}

static ol_status newton_step(ol_run *run, ol_dense_search *search, ol_error *err) {
  bool moved = false;
  OL_TRY(ol_balanced_update(run, &search->newton.model, &search->progress, err));
  search->at.jolts += ol_scaled_newton_crossed_kink(run, &search->newton, &search->progress);
  if (search->at.jolts >= JOLTS && search->has_kinks && search->at.fruitless < OL_FRUITLESS_RUNS) {
    enter(run, search, KINKS);
    return OL_OK;
  }
  search->at.slow += gains_are_trifling(run, search);
  if (!ol_progress_exhausted(&search->progress) && search->at.slow < TRIFLING_STEPS &&
      search->at.jolts < 4 * JOLTS)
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
  if (size < fmin(far * fmax(ol_max_abs(run->n, run->x0), 1), far * far * sqrt(far)) ||
      size < 16 * ol_max_abs(run->n, run->x0))
    return;
  if (gain > 1e-4 * (search->first.value - run->here.f))
    ol_run_finish(run, OL_UNBOUNDED, "unbounded",
                  "x has grown to %.3g and the value, %.6g, still falls", size, run->here.f);
  else
    ol_run_finish(run, OL_STALLED, "diverged",
                  "x has grown to %.3g while the value levels off: there seems to be no minimizer",
                  size);
}

bool ol_dense_search_had_a_choice(const ol_run *run, const ol_dense_search *search) {
  double fall = search->first.value - run->here.f;
  return search->at.scouting >= OL_SCOUT_FIRST_ORDER && search->newton.surprised &&
         search->first_order && fabs(run->here.f) > sqrt(run->problem->epsilon) * fall;
}

ol_status ol_dense_search_scout(ol_run *run, ol_dense_search *search, bool thorough,
                                ol_error *err) {
  double f = run->here.f, epsilon = run->problem->epsilon, lowest = search->progress.seen.lowest;
  double margin = sqrt(epsilon) * fabs(f) + 1e8 * epsilon * epsilon * (search->first.value - f);
  ol_scouting scouting = {.first_order = search->first_order,
                          .newton = thorough ? &search->newton : NULL,
                          .progress = &search->progress,
                          .best = search->spare,
                          .bar = f - margin};
  /* A sound minimum gives way only to a neighbor. */
  scouting.reach = thorough ? INFINITY : 2 * ol_distance(run->n, run->here.x, run->x0);
  search->at.scouting = OL_SCOUT_NEVER;
  ol_status status = ol_scout(run, &scouting, err);
  search->progress.seen.lowest = lowest;
  search->at.fruitless = 0;
  enter(run, search, NEWTON);
  return status;
}

static ol_status test_doubts(ol_run *run, ol_dense_search *search, ol_error *err) {
  bool converged = run->outcome == OL_CONVERGED;
  bool crawls = ++search->at.steps == CRAWL && run->outcome == OL_RUNNING;
  bool flat = converged && (!search->newton.model.definite || run->classified);
  if (crawls)
    search->newton.shape = OL_REGION_CURVED;
  if (search->at.scouting == OL_SCOUT_ALL && run->iteration > 0 &&
      (crawls || flat || run->outcome == OL_STALLED))
    return ol_dense_search_scout(run, search, true, err);
  if (converged && run->iteration > 0 && ol_dense_search_had_a_choice(run, search))
    return ol_dense_search_scout(run, search, false, err);
  if (crawls && search->at.stage == NEWTON)
    enter(run, search, NEWTON);
  return OL_OK;
}

ol_status ol_dense_search_step(ol_run *run, ol_dense_search *search, ol_error *err) {
  double before = run->here.f;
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
