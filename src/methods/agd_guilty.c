/* "Convex until proven guilty" (Carmon, Duchi, Hinder and Sidford, 2017). An iteration is one whole
 * accelerated run (until_guilty.h), and then a move along the negative curvature that it exposed.
 */
#include "kernels/vector.h"
#include "methods/parts/iterate.h"
#include "methods/parts/until_guilty.h"
#include "solve/driver.h"

/* The practical variant follows this many witnesses, each for this many lengths. */
#define WITNESSES 5
#define LENGTHS 10
/* The default budget is in gradients, since an iteration may take any number of them. */
#define DEFAULT_GRADIENTS 1e6

typedef struct {
  double L1, L2, L3, proximity;
  ol_trial trial;
  double *candidate;
  double lowest; /* the value of the best candidate, which is in the run's `trial` */
} agd_guilty;

static const ol_option options[] = {
    OL_REAL(agd_guilty, L1, NAN, OL_POSITIVE),
    OL_REAL(agd_guilty, L2, NAN, OL_POSITIVE),
    OL_REAL(agd_guilty, L3, NAN, OL_POSITIVE),
    OL_REAL(agd_guilty, proximity, 0.01, OL_POSITIVE),
    {0},
};

static ol_status start(ol_run *run, void *self, ol_error *err) {
  agd_guilty *method = self;
  if (!isnan(method->L2) && isnan(method->L1))
    return ol_fail(err, OL_INVALID, "the paper's constants need 'L1' as well as 'L2'");
  if (ol_driver_of(run)->default_budget)
    run->settings.epochs = DEFAULT_GRADIENTS;
  method->trial.problem = run->problem;
  method->trial.practical = isnan(method->L2);
  static const ol_unused_option unused[] = {{"proximity", "'L2' sets the weight"}, {0}};
  run->unused = method->trial.practical ? NULL : unused;
  ol_run_keep(run, "proximity", OL_FLOAT64, 1, &method->proximity);
  ol_run_keep(run, "L1", OL_FLOAT64, 1, &method->L1);
  method->candidate = ol_pool_doubles(&run->pool, run->n);
  return OL_OK;
}

static void offer(ol_run *run, agd_guilty *method, const double *x, double f) {
  if (f < method->lowest && isfinite(f)) {
    method->lowest = f;
    ol_copy(run->n, x, run->trial.x);
  }
}

/* Offers a + share (b - a). */
static ol_status offer_on_line(ol_run *run, agd_guilty *method, const double *a, const double *b,
                               double share, ol_error *err) {
  double f;
  ol_subtract(run->n, b, a, method->candidate);
  ol_combine(run->n, 1, a, share, method->candidate, method->candidate);
  OL_TRY(ol_run_value(run, method->candidate, &f, err));
  offer(run, method, method->candidate, f);
  return OL_OK;
}

/* Offers the two points at `length` from a, on the line through b. */
static ol_status exploit(ol_run *run, agd_guilty *method, const double *a, const double *b,
                         double length, ol_error *err) {
  double share = length / ol_distance(run->n, a, b);
  OL_TRY(offer_on_line(run, method, a, b, share, err));
  return offer_on_line(run, method, a, b, -share, err);
}

static ol_status exploit_first_witness(ol_run *run, agd_guilty *method, ol_error *err) {
  const ol_trial *trial = &method->trial;
  for (int64_t index = 0; index < 2 * trial->steps; index++) {
    ol_witness pair = ol_trial_witness(trial, index);
    if (pair.concavity > 2 * trial->weight - trial->convexity) {
      offer(run, method, pair.u, pair.u_value);
      return exploit(run, method, pair.u, pair.v, trial->weight / method->L2, err);
    }
  }
  return OL_OK;
}

static ol_status exploit_best_witnesses(ol_run *run, agd_guilty *method, ol_error *err) {
  int64_t n = run->n;
  ol_witness best[WITNESSES] = {0};
  for (int64_t index = 0; index < 2 * method->trial.steps; index++) {
    ol_witness pair = ol_trial_witness(&method->trial, index), *weakest = best;
    for (int k = 1; k < WITNESSES; k++)
      if (best[k].concavity < weakest->concavity)
        weakest = best + k;
    if (pair.concavity > weakest->concavity)
      *weakest = pair;
  }
  for (const ol_witness *pair = best; pair < best + WITNESSES; pair++)
    for (int k = 0; k < LENGTHS && pair->u; k++) {
      double shortest = 0.01 * ol_distance(n, pair->u, pair->v);
      double longest = 100 * (ol_norm(n, pair->u) + ol_norm(n, pair->v));
      double length = shortest * pow(longest / shortest, k / (LENGTHS - 1.0));
      OL_TRY(exploit(run, method, pair->u, pair->v, length, err));
      OL_TRY(exploit(run, method, pair->v, pair->u, length, err));
    }
  offer(run, method, method->trial.suspect, method->trial.suspect_value);
  return OL_OK;
}

static ol_status offer_iterates(ol_run *run, agd_guilty *method, ol_error *err) {
  const ol_trial *trial = &method->trial;
  for (int64_t j = 1; j <= trial->steps; j++) {
    ol_trial_step last = ol_trial_at(trial, j - 1), now = ol_trial_at(trial, j);
    offer(run, method, now.y, *now.y_value);
    if (trial->practical && j < trial->steps && *now.y_value < *now.x_value) {
      OL_TRY(offer_on_line(run, method, last.y, now.y, 0.5, err));
      OL_TRY(offer_on_line(run, method, last.y, now.y, -2, err));
    }
  }
  return OL_OK;
}

/* Leaves the next point in the run's `trial`. */
static ol_status choose_point(ol_run *run, agd_guilty *method, ol_error *err) {
  const ol_trial *trial = &method->trial;
  ol_trial_step last = ol_trial_at(trial, trial->steps);
  method->lowest = INFINITY;
  offer(run, method, run->here.x, run->here.f);
  if (trial->practical || trial->end != OL_TRIAL_SOLVED)
    OL_TRY(offer_iterates(run, method, err));
  if (trial->end == OL_TRIAL_ALARM)
    OL_TRY((trial->practical ? exploit_best_witnesses : exploit_first_witness)(run, method, err));
  /* Among values that only rounding tells apart, the last iterate has the most digits. */
  method->lowest += 8 * run->problem->epsilon * fabs(method->lowest);
  offer(run, method, last.y, *last.y_value);
  return OL_OK;
}

/* The paper's weight suits objectives of moderate scale. If the proximal term balances nearly all
 * of the first gradient, it alone has ended the run, and must give way. */
static void loosen_if_held_back(const ol_run *run, agd_guilty *method) {
  double pull = 2 * method->trial.weight * ol_distance(run->n, run->trial.x, run->here.x);
  if (pull > 0.85 * run->here.grad_norm) {
    method->proximity /= 2;
    method->L1 /= 2;
  }
}

/* On an objective of a tiny scale, that weight would allow no step that rounding keeps. */
static void suit_tiny_scale(const ol_run *run, agd_guilty *method) {
  double suited = cbrt(run->here.grad_norm) / ol_size_of_x(run);
  if (suited < sqrt(run->problem->epsilon) * method->proximity && suited > 0)
    method->proximity *= suited;
}

static ol_status step(ol_run *run, void *self, ol_error *err) {
  agd_guilty *method = self;
  ol_trial *trial = &method->trial;
  double slope = run->here.grad_norm;
  if (isnan(method->L1))
    method->L1 = fmin(1, slope / ol_size_of_x(run));
  if (run->iteration == 0 && trial->practical)
    suit_tiny_scale(run, method);
  double accuracy = trial->practical || !(run->settings.tol > 0) ? slope : run->settings.tol;
  trial->weight = trial->convexity =
      trial->practical ? method->proximity * pow(slope, 2.0 / 3) : 2 * sqrt(method->L2 * accuracy);
  trial->tolerance = accuracy / 10;
  double smoothness = trial->smoothness = method->L1 + 2 * trial->weight;
  trial->deadline = ol_run_deadline(run);
  OL_TRY(ol_trial_run(trial, run->here.x, run->here.f, run->here.g, err));
  if (trial->end == OL_TRIAL_LATE)
    return OL_OK;
  method->L1 *= trial->smoothness / smoothness;

  OL_TRY(choose_point(run, method, err));
  if (trial->practical && trial->end == OL_TRIAL_SOLVED)
    loosen_if_held_back(run, method);
  if (ol_distance(run->n, run->trial.x, run->here.x) > 0)
    ol_run_advance(run, false);
  else if (trial->end != OL_TRIAL_ROUGH || isinf(method->L1))
    return ol_run_give_up(run, "the accelerated run found no lower point", err);
  return OL_OK;
}

static void release(void *self) { ol_trial_release(&((agd_guilty *)self)->trial); }

const ol_method ol_method_agd_guilty = {
    .name = "agd_guilty",
    .flags = OL_TAKES_NO_LR,
    .options = options,
    .size = sizeof(agd_guilty),
    .start = start,
    .step = step,
    .release = release,
};
