/* A second opinion. When Newton's steps crawl or end on a flat, an early step has often led into a
 * valley that runs off to infinity. Trust regions of other shapes take other paths from the start.
 */
#pragma once

#include "methods/scaled_newton.h"

/* Tries each shape from the run's start, for a bounded number of steps. If one gets below `bar`,
 * the run advances to the lowest end in a single iteration, and `newton` keeps that shape. `best`
 * is room for a point. What `newton` and `progress` had learnt is lost either way. */
ol_status ol_scout(ol_run *run, ol_scaled_newton *newton, ol_progress *progress, ol_iterate *best,
                   double bar, bool *moved, ol_error *err);
