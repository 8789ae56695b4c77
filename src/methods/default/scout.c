#include "methods/default/scout.h"

#include "kernels/vector.h"
#include "methods/parts/iterate.h"
#include "methods/parts/verdict.h"

#define MOST_NEWTON_STEPS 500
#define MOST_KINKS 8

/* The start may no longer be finite, if a callback has changed the objective. */
static ol_status return_to_start(ol_run *run, bool *finite, ol_error *err) {
  ol_copy(run->n, run->x0, run->here.x);
  run->here.evaluated = false;
  run->outcome = OL_RUNNING;
  OL_TRY(ol_run_evaluate(run, &run->here, err));
  *finite = ol_iterate_is_finite(run->n, &run->here);
  return OL_OK;
}

static ol_status follow_newton(ol_run *run, ol_scaled_newton *newton, ol_progress *progress,
                               ol_error *err) {
  bool moving;
  OL_TRY(return_to_start(run, &moving, err));
  ol_scaled_newton_forget(run, newton);
  ol_progress_forget(progress);
  ol_fill(run->n, 0, progress->reach);
  for (int step = 0, kinks = 0; step < MOST_NEWTON_STEPS && moving && kinks < MOST_KINKS; step++) {
    OL_TRY(ol_balanced_update(run, &newton->model, progress, err));
    kinks += ol_scaled_newton_crossed_kink(run, newton, progress);
    OL_TRY(ol_scaled_newton_step(run, newton, progress, &moving, err));
    moving = moving && !ol_progress_exhausted(progress);
  }
  return OL_OK;
}

static ol_status follow_first_order(ol_run *run, const ol_stage *stage, ol_error *err) {
  bool moving;
  OL_TRY(return_to_start(run, &moving, err));
  stage->method->forget(run, stage->self);
  for (int64_t step = 0; step < 100 + 10 * run->n && moving; step++) {
    double before = run->here.f;
    OL_TRY(stage->method->step(run, stage->self, err));
    moving = run->outcome == OL_RUNNING && run->here.f < before &&
             !ol_run_is_unbounded(run, run->here.f);
  }
  return OL_OK;
}

/* A path that plunges without bound is no reason to give up a minimum. */
static bool keep_if_better(const ol_run *run, ol_scouting *scouting) {
  if (!(run->here.f < scouting->bar) ||
      ol_distance(run->n, run->here.x, run->x0) > scouting->reach ||
      ol_run_is_unbounded(run, run->here.f))
    return false;
  scouting->moved = true;
  scouting->bar = run->here.f;
  ol_iterate_copy(run->n, &run->here, &scouting->best);
  return true;
}

static ol_status follow_paths(ol_run *run, ol_scouting *scouting, int64_t *best_shape,
                              ol_error *err) {
  ol_scaled_newton *newton = scouting->newton;
  for (int shape = 0; newton && shape < OL_REGION_SHAPES; shape++) {
    newton->shape = shape;
    OL_TRY(follow_newton(run, newton, scouting->progress, err));
    if (keep_if_better(run, scouting))
      *best_shape = shape;
  }
  if (scouting->first_order) {
    OL_TRY(follow_first_order(run, scouting->first_order, err));
    keep_if_better(run, scouting);
  }
  return OL_OK;
}

ol_status ol_scout(ol_run *run, ol_scouting *scouting, ol_error *err) {
  const ol_run before = *run;
  int64_t shape = scouting->newton ? scouting->newton->shape : 0;
  ol_iterate_copy(run->n, &run->here, &scouting->best);
  scouting->moved = false;
  ol_status status = follow_paths(run, scouting, &shape, err);

  if (scouting->newton)
    scouting->newton->shape = shape;
  ol_progress_forget(scouting->progress);
  ol_iterate_copy(run->n, &scouting->best, &run->here);
  run->iteration = before.iteration + scouting->moved;
  run->outcome = before.outcome;
  run->reason = before.reason;
  memcpy(run->message, before.message, sizeof run->message);
  if (scouting->moved)
    ol_run_resume(run);
  return status;
}
