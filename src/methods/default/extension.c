#include "methods/default/extension.h"

#include "kernels/vector.h"
#include "methods/parts/iterate.h"

static double sign(double x) { return (x > 0) - (x < 0); }

static void add_penalty(const ol_prox *prox, const double *x, double *g) {
  const double *norms = prox->form == OL_PROX_GROUP_L2 ? ol_group_norms(prox, x) : NULL;
  for (int64_t i = 0; i < prox->size; i++)
    if (!norms)
      g[i] += prox->weights[i] * sign(x[i]) + prox->ridge * x[i];
    else if (prox->group[i] >= 0 && norms[prox->group[i]] > 0)
      g[i] += prox->weights[prox->group[i]] * x[i] / norms[prox->group[i]];
}

ol_status ol_evaluate_extension(ol_run *run, double steepness, ol_iterate *point, ol_error *err) {
  int64_t n = run->n;
  ol_iterate *inside = &run->trial;
  ol_copy(n, point->x, inside->x);
  ol_project(run->prox, inside->x, NULL);
  inside->evaluated = false;
  OL_TRY(ol_run_evaluate(run, inside, err));
  point->f = ol_iterate_is_finite(n, inside) ? inside->f : INFINITY;
  ol_copy(n, inside->g, point->g);
  if (run->prox && !ol_prox_is_set(run->prox))
    add_penalty(run->prox, point->x, point->g);

  double distance = run->prox ? ol_distance(n, point->x, inside->x) : 0;
  if (distance > 0) {
    /* The projection's derivative is symmetric, so this is the chain rule. */
    ol_project_change(run->prox, point->x, inside->x, point->g);
    point->f += steepness * distance;
    for (int64_t i = 0; i < n; i++)
      point->g[i] += steepness * (point->x[i] - inside->x[i]) / distance;
  }
  return OL_OK;
}
