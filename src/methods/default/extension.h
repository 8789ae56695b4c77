/* The objective with its penalty or set, as one function on all of space that has the same minima:
 * f(P x) + steepness |x - P x|, where P projects. It has kinks, and evaluates f only in the set. */
#pragma once

#include "solve/method.h"

/* Fills in the value and a gradient at point->x, and leaves P x in the run's `trial`, evaluated.
 * The value is infinite unless all is finite. Not for a custom prox. */
ol_status ol_evaluate_extension(ol_run *run, double steepness, ol_iterate *point, ol_error *err);
