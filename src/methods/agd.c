/* Nesterov's accelerated gradient descent; with a prox, FISTA (Beck and Teboulle, 2009):
 *
 *   x+ = prox(y - lr g(y)),  y+ = x+ + beta (x+ - x)
 *
 * beta = (t - 1) / t+ with t+ = (1 + sqrt(1 + 4 t^2)) / 2, or, given the strong convexity `mu`,
 * (1 - q) / (1 + q) with q = sqrt(mu lr). `restart` drops the momentum whenever it points against
 * the gradient step (O'Donoghue and Candes, 2015). */
#include "kernels/vector.h"
#include "methods/list.h"
#include "solve/line_search.h"

typedef struct {
  double mu;
  bool restart;
  ol_iterate ahead; /* y */
  double *velocity; /* x+ - x */
  struct {
    double t, beta;
    double step; /* the next to try when backtracking; 0 before the first */
  } pace;
} agd;

static const ol_option options[] = {
    OL_REAL(agd, mu, 0, OL_NON_NEGATIVE), OL_BOOLEAN(agd, restart, false), {0}};

static void drop_momentum(agd *method) {
  method->pace.t = 1;
  method->pace.beta = 0;
}

static void agd_forget(ol_run *run, void *self) {
  (void)run;
  drop_momentum(self);
}

static ol_status agd_start(ol_run *run, void *self, ol_error *err) {
  agd *method = self;
  drop_momentum(method);
  method->ahead.x = ol_pool_doubles(&run->pool, run->n);
  ol_run_state(run, "estimate", OL_FLOAT64, run->n, &method->ahead.g);
  ol_run_state(run, "velocity", OL_FLOAT64, run->n, &method->velocity);
  ol_run_keep(run, "pace", OL_FLOAT64, 3, &method->pace);
  run->estimate = method->ahead.g;
  if (run->has_lr)
    run->flags |= OL_FIXED_STEP;
  return ol_run_lr_is_constant(run) ? ol_run_lr(run, &run->mapping_step, err) : OL_OK;
}

/* Leaves the new point in `trial`. `step` is 0 if backtracking found none. */
static ol_status step_from(ol_run *run, agd *method, const ol_iterate *from, double *step,
                           ol_error *err) {
  if (run->has_lr) {
    OL_TRY(ol_run_lr(run, step, err));
    return ol_try_gradient_step(run, from, *step, err);
  }

  ol_gradient_search search = {.step = method->pace.step};
  OL_TRY(ol_search_gradient_step(run, from, &search, err));
  *step = search.step;
  /* Under momentum the step grows gently, unless the objective shows no curvature at all. */
  bool gently = method->pace.beta > 0 && search.next_step <= 2 * search.step;
  method->pace.step = gently ? fmin(search.next_step, 1.05 * search.step) : search.next_step;
  return OL_OK;
}

/* Uses up y. */
static bool momentum_opposes_step(const ol_run *run, agd *method) {
  ol_subtract(run->n, method->ahead.x, run->trial.x, method->ahead.x);
  return ol_dot(run->n, method->ahead.x, method->velocity) > 0;
}

static void set_momentum(agd *method, double step) {
  double t = method->pace.t, q = fmin(sqrt(method->mu * step), 1);
  method->pace.t = (1 + sqrt(1 + 4 * t * t)) / 2;
  method->pace.beta = method->mu > 0 ? (1 - q) / (1 + q) : (t - 1) / method->pace.t;
}

static ol_status agd_step(ol_run *run, void *self, ol_error *err) {
  agd *method = self;
  ol_iterate *ahead = &method->ahead;
  bool coasting = method->pace.beta > 0;
  ol_combine(run->n, 1, run->here.x, method->pace.beta, method->velocity, ahead->x);
  OL_TRY(ol_run_evaluate_ahead(run, ahead, err));
  double step = 0;
  if (run->outcome == OL_RUNNING)
    OL_TRY(step_from(run, method, ahead, &step, err));
  else if (run->has_lr || !coasting)
    return OL_OK;

  if (step == 0 && !run->has_lr) {
    /* Momentum may have carried y out of the domain, or to where rounding stops the search. */
    run->outcome = OL_RUNNING;
    drop_momentum(method);
    if (coasting)
      return OL_OK;
    OL_TRY(ol_run_evaluate(run, &run->here, err));
    return ol_run_give_up(run, "no step along the gradient lowers the value", err);
  }
  ol_subtract(run->n, run->trial.x, run->here.x, method->velocity);
  if (method->restart && momentum_opposes_step(run, method))
    drop_momentum(method);
  else
    set_momentum(method, step);
  ol_run_advance(run, false);
  return ol_run_evaluate_if_promising(run, ahead, err);
}

const ol_method ol_method_agd = {
    .name = "agd",
    .flags = OL_TAKES_PROX | OL_TAKES_SET | OL_OWN_GRADIENTS | OL_EVALUATES_ITSELF,
    .options = options,
    .size = sizeof(agd),
    .start = agd_start,
    .step = agd_step,
    .forget = agd_forget,
};
