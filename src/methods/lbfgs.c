/* L-BFGS with a strong Wolfe line search. In a box, the variables that a bound holds sit out, the
 * others take the quasi-Newton step, and the search follows that step's projection. */
#include "kernels/vector.h"
#include "methods/list.h"
#include "solve/line_search.h"
#include "solve/secant.h"

enum { LARGEST_MEMORY = 10000 };

typedef struct {
  int64_t memory;
  ol_secants secants;
  double *direction;
  double *free_g; /* in a box: the gradient, with 0 for the variables held */
} lbfgs;

static const ol_option options[] = {OL_INTEGER(lbfgs, memory, 10, OL_POSITIVE), {0}};

static void lbfgs_forget(ol_run *run, void *self) {
  (void)run;
  ol_secants_clear(&((lbfgs *)self)->secants);
}

static ol_status lbfgs_start(ol_run *run, void *self, ol_error *err) {
  lbfgs *method = self;
  if (method->memory > LARGEST_MEMORY)
    return ol_fail(err, OL_INVALID, "option 'memory' must be at most %d", LARGEST_MEMORY);
  ol_secants_start(&method->secants, run, method->memory);
  method->direction = ol_pool_take_raw(&run->pool, run->n, sizeof(double));
  if (run->prox)
    method->free_g = ol_pool_doubles(&run->pool, run->n);
  return OL_OK;
}

static const double *free_gradient(const ol_run *run, lbfgs *method) {
  const ol_iterate *here = &run->here;
  if (!run->prox)
    return here->g;
  ol_prox_pass_over(run->prox, OL_PASS_FREE_G,
                    &(ol_prox_job){.x = here->x, .g = here->g, .out = method->free_g});
  return method->free_g;
}

static ol_search aim(const ol_run *run, lbfgs *method) {
  const double *g = free_gradient(run, method), *x = run->here.x;
  double *direction = method->direction;
  if (method->secants.ring.count == 0) {
    double norm = ol_norm(run->n, g);
    for (int64_t i = 0; i < run->n; i++)
      direction[i] = -g[i] / norm;
    return (ol_search){direction, -norm, ol_first_step_length(run)};
  }
  double slope = ol_secants_direction(&method->secants, g, direction);
  if (run->prox) {
    ol_prox_job job = {.x = x, .g = run->here.g, .direction = direction, .out = direction};
    slope = ol_prox_pass_over(run->prox, OL_PASS_FREE_MOVE, &job).first;
  }
  return (ol_search){direction, slope, 1};
}

/* In a box, variables that stayed at a bound are left out of y, so that the pairs describe the
 * Hessian of the free variables. */
static void learn(ol_run *run, lbfgs *method) {
  ol_iterate before = run->trial;
  if (run->prox) {
    ol_prox_job job = {
        .x = run->here.x, .g = run->here.g, .x_before = before.x, .g_before = before.g};
    before.g = job.out = method->direction;
    ol_prox_pass_over(run->prox, OL_PASS_FREE_CHANGE, &job);
  }
  ol_secants_add(&method->secants, &before, &run->here, free_gradient(run, method));
}

static ol_status lbfgs_step(ol_run *run, void *self, ol_error *err) {
  lbfgs *method = self;
  ol_search search = aim(run, method);
  if (search.slope < 0 && isfinite(search.slope))
    OL_TRY(ol_wolfe_search(run, &search, 0.9, INFINITY, err));
  else
    search.step = 0;
  if (search.step > 0) {
    ol_run_advance(run, true);
    learn(run, method);
  } else if (method->secants.ring.count > 0) {
    ol_secants_clear(&method->secants);
  } else {
    return ol_run_give_up(run, "the line search found no lower point", err);
  }
  return OL_OK;
}

const ol_method ol_method_lbfgs = {
    .name = "lbfgs",
    .flags = OL_TAKES_BOX | OL_TAKES_NO_LR,
    .options = options,
    .size = sizeof(lbfgs),
    .start = lbfgs_start,
    .step = lbfgs_step,
    .forget = lbfgs_forget,
};
