/* SVRG (Johnson and Zhang, 2013), SARAH and SARAH+ (Nguyen et al., 2017), SAGA (Defazio, Bach and
 * Lacoste-Julien, 2014) and PAGE (Li et al., 2021). Each runs in rounds of cheap steps, between
 * which the whole gradient is taken and the driver tests the point. */
#include "kernels/vector.h"
#include "methods/list.h"
#include "solve/driver.h"
#include "solve/estimator.h"
#include "solve/pace.h"

enum { DEFAULT_EPOCHS = 2000, LEAST_DEFAULT_SAMPLES = 200000, LONGEST_SAGA_ROUND = 4 };

typedef enum { LAST, RANDOM, AVERAGE } snapshot_choice;
static const char *const snapshots[] = {"last", "random", "average", NULL};

typedef struct {
  int64_t inner;
  int snapshot; /* a snapshot_choice */
  double restart_ratio, p;

  ol_estimator estimator;
  ol_pace pace;
  double *candidate; /* for the next snapshot, unless that is the last iterate */
  struct {
    int64_t rounds, taken, length;
    int64_t pick; /* the number of steps after which the iterate is the candidate */
  } at;
  double first_square; /* SARAH+: that of the round's first estimate */
} reduced;

static ol_status start(ol_run *run, reduced *method, ol_staleness staleness, ol_error *err) {
  if (ol_is_stream(run->problem))
    return ol_fail(err, OL_INVALID,
                   "method '%s' needs a finite sum; for a stream, use 'sgd' or an adaptive method",
                   ol_driver_of(run)->starting->name);
  double rows = (double)ol_epoch_size(run->problem);
  ol_run_default_epochs(run, fmax(DEFAULT_EPOCHS, ceil(LEAST_DEFAULT_SAMPLES / rows)));
  bool may_be_lazy = method->snapshot != AVERAGE && method->restart_ratio == 0;
  OL_TRY(ol_estimator_start(&method->estimator, run, staleness, may_be_lazy, err));
  if (!run->has_lr)
    ol_pace_start(&method->pace, run, method->estimator.sampler.batch);
  if (method->snapshot != LAST)
    ol_run_state(run, "candidate", OL_FLOAT64, run->n, &method->candidate);
  ol_run_keep(run, "round", OL_INT64, sizeof method->at / sizeof(int64_t), &method->at);
  ol_run_keep(run, "first_square", OL_FLOAT64, 1, &method->first_square);
  ol_copy(run->n, run->here.x, run->trial.x);
  return OL_OK;
}

static void read_x(const ol_run *run, const void *self, double *x) {
  (void)run;
  const ol_estimator *estimator = &((const reduced *)self)->estimator;
  ol_lazy_read(&estimator->lazy, x, estimator->estimate);
}

static int64_t steps_in_epoch(const ol_run *run, const reduced *method) {
  return ol_ceil_div(ol_epoch_size(run->problem), method->estimator.sampler.batch);
}

static int64_t round_length(ol_run *run, const reduced *method) {
  int64_t epoch = steps_in_epoch(run, method);
  if (method->p > 0) { /* the steps until a coin of bias p first shows heads */
    double tails = method->p < 1 ? log1p(-ol_rng_uniform(run->rng)) / log1p(-method->p) : 0;
    return 1 + (int64_t)fmin(tails, 0x1p62);
  }
  if (method->inner > 0)
    return method->inner;
  /* SAGA has no use of its own for a whole gradient, so it is tested ever more rarely. */
  bool by_table = method->estimator.staleness == OL_FROM_TABLE;
  return epoch * (by_table ? ol_min(1 + method->at.rounds / 2, LONGEST_SAGA_ROUND) : 1);
}

/* Ends the run if `epochs` has no room for a snapshot. A larger budget goes on from here. */
static bool ends_before_snapshot(ol_run *run) {
  const ol_driver *driver = ol_driver_of(run);
  if (ol_epoch_size(run->problem) <= driver->max_samples - run->problem->evals.samples)
    return false;
  ol_run_finish(run, OL_BUDGET, "epochs",
                "the %sbudget of epochs = %.15g has no room for another whole gradient",
                driver->default_budget ? "default " : "", run->settings.epochs);
  return true;
}

/* Evaluates the point that a round starts from, and gives the estimator its base. */
static ol_status take_stock(ol_run *run, reduced *method, ol_error *err) {
  ol_estimator *estimator = &method->estimator;
  bool first = method->at.rounds == 0;
  bool needs_snapshot = first || estimator->staleness != OL_FROM_TABLE;
  if (needs_snapshot && ends_before_snapshot(run))
    return OL_OK;
  ol_driver_x(ol_driver_of(run));
  if (estimator->is_lazy && run->iteration > 0)
    ol_copy(run->n, estimator->anchor, run->trial.x);
  if (method->candidate && !first && method->at.taken >= method->at.pick)
    ol_copy(run->n, method->candidate, run->here.x);
  if (needs_snapshot)
    return ol_estimator_snapshot(estimator, run, err);
  OL_TRY(ol_run_evaluate_unbilled(run, err));
  ol_copy(run->n, run->here.x, estimator->anchor);
  return OL_OK;
}

/* `before` is what the run had cost at the end of the round. */
static ol_status undo_round(ol_run *run, reduced *method, ol_evals before, ol_error *err) {
  if (ends_before_snapshot(run)) {
    run->problem->evals = before;
    run->here.evaluated = false; /* the result falls back on the round's start */
    return OL_OK;
  }
  ol_pace_back_off(&method->pace);
  ol_copy(run->n, method->pace.best, run->here.x);
  return ol_estimator_snapshot(&method->estimator, run, err);
}

static ol_status begin_round(ol_run *run, reduced *method, ol_error *err) {
  ol_estimator *estimator = &method->estimator;
  ol_evals before = run->problem->evals;
  OL_TRY(take_stock(run, method, err));
  if (!run->has_lr && run->outcome == OL_RUNNING) {
    bool failed;
    OL_TRY(ol_pace_judge(&method->pace, run, &failed, err));
    OL_TRY(failed ? undo_round(run, method, before, err) : ol_pace_go_on(&method->pace, run, err));
  }
  if (run->outcome != OL_RUNNING)
    return OL_OK;
  OL_TRY(ol_driver_measure(ol_driver_of(run), &run->here, err));
  method->at.length = round_length(run, method);
  method->at.rounds++;
  method->at.taken = 0;
  if (method->snapshot == RANDOM) {
    uint64_t points = (uint64_t)method->at.length + (estimator->staleness == OL_FROM_PREVIOUS);
    method->at.pick = (int64_t)ol_rng_below(run->rng, points);
  }
  if (method->candidate)
    ol_copy(run->n, run->here.x, method->candidate);
  return OL_OK;
}

/* The mean leaves out the round's last point. */
static void follow_candidate(ol_run *run, reduced *method) {
  double share = 1 / (double)(method->at.taken + 1);
  if (method->snapshot == AVERAGE && method->at.taken < method->at.length)
    ol_combine(run->n, 1 - share, method->candidate, share, run->here.x, method->candidate);
  else if (method->snapshot == RANDOM && method->at.taken == method->at.pick)
    ol_copy(run->n, ol_driver_x(ol_driver_of(run)), method->candidate);
}

/* SARAH+ ends a round once the estimate has shrunk enough. Under a prox it is the step that does.
 */
static void test_restart(const ol_run *run, reduced *method, double lr) {
  double size = run->prox ? ol_distance(run->n, run->here.x, run->trial.x) / lr
                          : ol_norm(run->n, run->estimate);
  if (method->at.taken == 1)
    method->first_square = size * size;
  if (size * size <= method->restart_ratio * method->first_square)
    method->at.length = method->at.taken;
}

/* A recursive estimate keeps each step's error for the rest of its round, and most of that arises
 * while the steep part of the gradient dies down. Steps that start short get through that part with
 * little error, and the later ones may then be longer. The first round has the most of it. SARAH+
 * ends its round there instead. */
static double own_lr(const ol_run *run, const reduced *method) {
  static const double RAMP_SHARE = 0.25, TOP = 1.5;
  double lr = method->pace.at.lr;
  if (method->estimator.staleness != OL_FROM_PREVIOUS || method->restart_ratio > 0)
    return lr;
  double ramp = (double)ol_min(method->at.length, steps_in_epoch(run, method)) *
                (method->at.rounds == 1 ? 1 : RAMP_SHARE);
  double share = (double)(method->at.taken + 1) / ramp;
  return TOP * lr * (share < 1 ? share * share : 1);
}

static ol_status step(ol_run *run, void *self, ol_error *err) {
  reduced *method = self;
  ol_estimator *estimator = &method->estimator;
  if (method->at.taken >= method->at.length)
    return begin_round(run, method, err);
  do {
    double lr;
    if (run->has_lr)
      OL_TRY(ol_run_lr(run, &lr, err));
    else
      lr = own_lr(run, method);
    if (method->at.taken == 0 && estimator->staleness == OL_FROM_PREVIOUS)
      OL_TRY(ol_estimator_step_on_base(estimator, run, lr, err));
    else
      OL_TRY(ol_estimator_step(estimator, run, lr, err));
    method->at.taken++;
    if (method->restart_ratio > 0)
      test_restart(run, method, lr);
    if (method->candidate)
      follow_candidate(run, method);
  } while (method->at.taken < method->at.length && ol_run_may_go_on(run));
  return OL_OK;
}

static ol_status start_svrg(ol_run *run, void *self, ol_error *err) {
  return start(run, self, OL_FROM_ANCHOR, err);
}

static ol_status start_sarah(ol_run *run, void *self, ol_error *err) {
  return start(run, self, OL_FROM_PREVIOUS, err);
}

static ol_status start_saga(ol_run *run, void *self, ol_error *err) {
  return start(run, self, OL_FROM_TABLE, err);
}

/* PAGE is SARAH with rounds of random length. */
static ol_status start_page(ol_run *run, void *self, ol_error *err) {
  reduced *method = self;
  if (method->p == 0 || (method->p > 0 && method->inner > 0))
    return ol_fail(err, OL_INVALID, "method 'page' takes either 'inner' or a 'p' above 0");
  OL_TRY(start_sarah(run, self, err));
  double batch = (double)method->estimator.sampler.batch;
  if (isnan(method->p))
    method->p = method->inner > 0 ? 1 / (double)method->inner
                                  : batch / ((double)ol_epoch_size(run->problem) + batch);
  return OL_OK;
}

#define INNER OL_INTEGER(reduced, inner, -1, OL_POSITIVE)
#define SNAPSHOT OL_CHOICE(reduced, snapshot, LAST, snapshots)

#define REDUCED_METHOD(id, ...)                                                                    \
  const ol_method ol_method_##id = {.name = #id,                                                   \
                                    .flags = OL_TAKES_PROX | OL_TAKES_SET | OL_OWN_GRADIENTS |     \
                                             OL_EVALUATES_ITSELF | OL_FIXED_STEP |                 \
                                             OL_TAKES_BATCHES,                                     \
                                    .options = (const ol_option[]){__VA_ARGS__, {0}},              \
                                    .size = sizeof(reduced),                                       \
                                    .start = start_##id,                                           \
                                    .step = step,                                                  \
                                    .read_x = read_x}

REDUCED_METHOD(svrg, INNER, SNAPSHOT);
REDUCED_METHOD(sarah, INNER, SNAPSHOT, OL_REAL(reduced, restart_ratio, 0, OL_UP_TO_ONE));
REDUCED_METHOD(saga, INNER);
REDUCED_METHOD(page, INNER, OL_REAL(reduced, p, NAN, OL_UP_TO_ONE));
