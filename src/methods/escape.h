/* What the gradient methods that escape saddles by chance have in common. */
#pragma once

#include "solve/method.h"

/* Points `point` at room of its own. */
void ol_iterate_take(ol_run *run, ol_iterate *point);
void ol_iterate_copy(int64_t n, const ol_iterate *from, ol_iterate *to);
/* The length that counts as a large move from `here`. */
double ol_size_of_x(const ol_run *run);
/* Writes a vector drawn uniformly from the sphere of this radius. */
void ol_draw_on_sphere(ol_run *run, double radius, double *v);
/* Projects x on the run's set, if it has one. */
ol_status ol_run_project(ol_run *run, double *x, ol_error *err);

typedef struct {
  double fixed;      /* a step length that stands in for `lr`, or 0 */
  double smoothness; /* without either, an estimate of the gradient's Lipschitz constant */
  double length;     /* that of the last step */
} ol_gradient_step;

void ol_gradient_step_start(ol_run *run, ol_gradient_step *rule, double fixed);
/* Leaves in `trial` the projected gradient step from `from`, which is evaluated. */
ol_status ol_gradient_step_take(ol_run *run, ol_gradient_step *rule, const ol_iterate *from,
                                ol_error *err);
