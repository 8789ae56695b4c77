/* Searches from `here`, which is evaluated, along a downhill direction. A point that is found is
 * left in `trial`, evaluated, for ol_run_advance(run, true). Both searches step back from points
 * that are not finite, and go by the slope where differences of values are lost in rounding. */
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
