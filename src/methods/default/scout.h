/* Second opinions. Where Newton's steps crawl or end on a flat, an early step has often led into a
 * valley that runs off to infinity; where their model has failed, they may have chosen among
 * basins. Other paths from the start may then end lower. */
#pragma once

#include "methods/default/scaled_newton.h"

typedef struct {
  const ol_stage *first_order; /* the paths to try: this method's, unless it is NULL, */
  ol_scaled_newton *newton;    /* and this one's in each shape of region, unless it is NULL */
  ol_progress *progress;
  ol_iterate best; /* room for a point */
  double bar;      /* the value to beat */
  double reach;    /* how far from the start an end may be */
  bool moved;      /* out */
} ol_scouting;

/* Follows each path for a bounded number of steps. If one gets below the bar, the run advances to
 * the lowest end in a single iteration and goes on, and `newton` keeps that shape. Otherwise its
 * verdict stands. What the methods and `progress` had learnt is lost either way. */
ol_status ol_scout(ol_run *run, ol_scouting *scouting, ol_error *err);
