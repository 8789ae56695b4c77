/* Runs an update rule through the iterations at which the driver has nothing to do, without the
 * values and norms that its tests take: on a small objective they are a third of the time.
 *
 * With tol = 0 and no target, those tests only end a run that has left the finite numbers. The last
 * point of a sprint shows whether it has. If so, the sprint is undone and the steps are taken
 * singly, so a run ends at the same iteration with the same bits. */
#pragma once

#include "solve/method.h"
#include "solve/rule.h"

typedef struct {
  ol_updater *updater; /* NULL if the run does not sprint */
  double *saved;       /* the updater's arrays, as they were */
  int64_t walk_until;  /* the end of the latest sprint that was undone */
} ol_sprint;

/* In a method's `start`, after the updater's; the caller checks the pool. */
void ol_sprint_start(ol_sprint *self, ol_run *run, ol_updater *updater);

/* `here` is evaluated before and after. It may move on, to the last point before the run's limits.
 */
void ol_sprint_ahead(ol_sprint *self, ol_run *run);
