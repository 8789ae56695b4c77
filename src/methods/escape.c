#include "methods/escape.h"

#include "kernels/vector.h"

/* How much of the estimate of smoothness is kept from step to step, so that it can fall too. */
#define MEMORY 0.95

void ol_iterate_take(ol_run *run, ol_iterate *point) {
  point->x = ol_pool_doubles(&run->pool, run->n);
  point->g = ol_pool_doubles(&run->pool, run->n);
}

void ol_iterate_copy(int64_t n, const ol_iterate *from, ol_iterate *to) {
  ol_copy(n, from->x, to->x);
  ol_copy(n, from->g, to->g);
  to->f = from->f;
  to->grad_norm = from->grad_norm;
  to->evaluated = from->evaluated;
}

double ol_size_of_x(const ol_run *run) { return fmax(ol_norm(run->n, run->here.x), 1); }

void ol_draw_on_sphere(ol_run *run, double radius, double *v) {
  ol_rng_fill_normal(run->rng, run->n, v);
  ol_scale(run->n, radius / ol_norm(run->n, v), v, v);
}

ol_status ol_run_project(ol_run *run, double *x, ol_error *err) {
  return run->prox && ol_prox_is_set(run->prox) ? ol_prox_apply(run->prox, x, 1, err) : OL_OK;
}

void ol_gradient_step_start(ol_run *run, ol_gradient_step *rule, double fixed) {
  rule->fixed = fixed;
  ol_run_keep(run, "smoothness", OL_FLOAT64, 1, &rule->smoothness);
  ol_run_keep(run, "step_length", OL_FLOAT64, 1, &rule->length);
}

static ol_status place(ol_run *run, const ol_iterate *from, double length, ol_error *err) {
  ol_combine(run->n, 1, from->x, -length, from->g, run->trial.x);
  run->trial.evaluated = false;
  return ol_run_project(run, run->trial.x, err);
}

/* The gradient's change tests the estimate, since values stop resolving progress much sooner. */
static ol_status search(ol_run *run, ol_gradient_step *rule, const ol_iterate *from,
                        ol_error *err) {
  int64_t n = run->n;
  ol_iterate *trial = &run->trial;
  double slope = ol_norm(n, from->g), size = ol_size_of_x(run);
  double slack = sqrt(run->problem->epsilon) * fabs(from->f);
  for (double estimate = fmax(MEMORY * rule->smoothness, slope / size);; estimate *= 2) {
    rule->length = estimate > 0 ? 1 / estimate : 0;
    OL_TRY(place(run, from, rule->length, err));
    double distance = ol_distance(n, trial->x, from->x);
    if (distance == 0 || rule->length == 0)
      return OL_OK;
    OL_TRY(ol_run_evaluate(run, trial, err));
    bool sound = trial->f <= from->f + slack || distance < sqrt(run->problem->epsilon) * size;
    if (sound && isfinite(trial->f) && ol_distance(n, trial->g, from->g) <= estimate * distance) {
      rule->smoothness = estimate;
      return OL_OK;
    }
  }
}

ol_status ol_gradient_step_take(ol_run *run, ol_gradient_step *rule, const ol_iterate *from,
                                ol_error *err) {
  if (!run->has_lr && rule->fixed == 0)
    return search(run, rule, from, err);
  rule->length = rule->fixed;
  if (run->has_lr)
    OL_TRY(ol_run_lr(run, &rule->length, err));
  return place(run, from, rule->length, err);
}
