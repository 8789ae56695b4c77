/* Saddle-free Newton (Dauphin et al., 2014): x -= (|H| + damping I)^-1 g, where |H| has the
 * absolute values of H's eigenvalues. Saddles repel it, but it cannot move where g = 0. */
#include "kernels/vector.h"
#include "methods/parts/eigenbasis.h"
#include "methods/parts/iterate.h"
#include "methods/parts/model.h"

#include <float.h>

/* The dampings that every step tries are 1, 0.1, ... down to this. */
#define LEAST_TRIED 1e-5

typedef struct {
  double damping;
  int subproblem;
  int64_t memory;
  ol_eigenbasis basis;
  ol_progress progress;
  double *step; /* between iterations, the last update */
} saddle_free;

static const ol_option options[] = {
    OL_REAL(saddle_free, damping, NAN, OL_NON_NEGATIVE),
    OL_CHOICE(saddle_free, subproblem, -1, ol_subproblem_choices),
    OL_INTEGER(saddle_free, memory, OL_KRYLOV_MEMORY, OL_POSITIVE),
    {0},
};

static ol_status start(ol_run *run, void *self, ol_error *err) {
  saddle_free *method = self;
  ol_run_state(run, "last_update", OL_FLOAT64, run->n, &method->step);
  ol_progress_start(run, &method->progress, (const char *[]){"reach", "progress"});
  int64_t memory = ol_wants_matrix(run, method->subproblem) ? 0 : method->memory;
  return ol_eigenbasis_start(run, &method->basis, memory, err);
}

/* Leaves the step in `step` and its end in `trial`, and gives the model's decrease. */
static double place(ol_run *run, saddle_free *method, double damping, double lr) {
  double decrease = ol_eigenbasis_step(run, &method->basis, damping, true, method->step);
  ol_combine(run->n, 1, run->here.x, lr, method->step, run->trial.x);
  ol_project(run->prox, run->trial.x, NULL);
  return decrease * fmin(lr, 1);
}

/* Goes on below the usual dampings while that pays, and starts below them where they would dwarf an
 * objective of a tiny scale. */
static ol_status choose_damping(ol_run *run, saddle_free *method, double lr, double *chosen,
                                ol_error *err) {
  double epsilon = run->problem->epsilon, lowest = INFINITY;
  double largest = ol_max_abs(method->basis.count, method->basis.values);
  double scale = fmax(largest, run->here.grad_norm / ol_size_of_x(run));
  double first = *chosen = fmin(pow(10, ceil(log10(fmax(scale, DBL_MIN) / LEAST_TRIED))), 1);
  for (int power = 0;; power++) {
    double damping = first * pow(10, -power), f;
    place(run, method, damping, lr);
    OL_TRY(ol_run_value(run, run->trial.x, &f, err));
    bool no_worse = isfinite(f) && f <= lowest + 4 * epsilon * fabs(f);
    if (no_worse) {
      lowest = fmin(lowest, f);
      *chosen = damping;
    }
    if (damping < 2 * LEAST_TRIED * first &&
        (!no_worse || damping <= fmax(epsilon * largest, fmax(1e-150 * first, DBL_MIN))))
      return OL_OK;
  }
}

static ol_status searched_step(ol_run *run, saddle_free *method, double lr, ol_error *err) {
  ol_progress *progress = &method->progress;
  ol_progress_measure(run, progress);
  progress->magnitude = ol_max_abs(method->basis.count, method->basis.values) *
                        ol_dot(run->n, progress->typical, progress->typical);
  double damping;
  OL_TRY(choose_damping(run, method, lr, &damping, err));
  while (!ol_progress_exhausted(progress)) {
    ol_attempt attempt = {.step = method->step, .predicted = place(run, method, damping, lr)};
    OL_TRY(ol_progress_judge(run, progress, &attempt, err));
    if (attempt.lost)
      break;
    if (attempt.ratio > 0) {
      ol_progress_accept(run, progress, &attempt);
      return OL_OK;
    }
    damping *= 10;
  }
  return ol_run_give_up(run, "no damping gives a lower value", err);
}

static ol_status step(ol_run *run, void *self, ol_error *err) {
  saddle_free *method = self;
  double lr = 1;
  if (run->has_lr)
    OL_TRY(ol_run_lr(run, &lr, err));
  OL_TRY(ol_eigenbasis_update(run, &method->basis, run->iteration > 0 ? method->step : NULL, err));
  if (run->outcome != OL_RUNNING)
    return OL_OK;
  if (isnan(method->damping))
    return searched_step(run, method, lr, err);
  place(run, method, method->damping, lr);
  ol_run_advance(run, false);
  return OL_OK;
}

static void release(void *self) { ol_eigenbasis_release(&((saddle_free *)self)->basis); }

const ol_method ol_method_saddle_free = {
    .name = "saddle_free",
    .flags = OL_TAKES_SPHERE,
    .options = options,
    .size = sizeof(saddle_free),
    .max_iter = 10000,
    .start = start,
    .step = step,
    .release = release,
};
