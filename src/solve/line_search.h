/* Searches from `here`, which is evaluated, along a downhill direction. A point that is found is
 * left in `trial`, evaluated, for ol_run_advance(run, true). Both searches step back from points
 * that are not finite, and go by the slope where differences of values are lost in rounding. In a
 * box they follow the projection of the line. */
#pragma once

#include "solve/method.h"

typedef struct {
  const double *direction;
  double slope; /* the gradient at `here` times the direction: negative */
  double step;  /* in: the first to try; out: the one taken, or 0 if no point is better */
} ol_search;

/* Shortens the step until the value falls enough (Armijo). */
ol_status ol_backtrack(ol_run *run, ol_search *search, ol_error *err);

/* Also lengthens it, up to `longest`, until the slope has shrunk to `flatness` of what it was
 * (strong Wolfe). Where no step does that, it takes the best one seen. */
ol_status ol_wolfe_search(ol_run *run, ol_search *search, double flatness, double longest,
                          ol_error *err);

/* The length of a first step, when nothing is known of the curvature. */
double ol_first_step_length(const ol_run *run);

/* trial.x = prox(x - step g), from an evaluated point. */
ol_status ol_try_gradient_step(ol_run *run, const ol_iterate *from, double step, ol_error *err);

typedef struct {
  double step;        /* in: the first to try, or 0 if none is known; out: as in ol_search */
  double next_step;   /* out: a good one to try next time */
  bool with_gradient; /* whether `trial` is to be left evaluated */
} ol_gradient_search;

/* Shortens such a step until the smooth part lies below the quadratic with curvature 1 / step.
 * Makes it the step of the gradient mapping, up to 1. */
ol_status ol_search_gradient_step(ol_run *run, const ol_iterate *from, ol_gradient_search *search,
                                  ol_error *err);
