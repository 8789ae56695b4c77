#include "methods/scout.h"

#include "kernels/vector.h"
#include "methods/escape.h"

#define MOST_STEPS 500
#define MOST_KINKS 8

static ol_status explore(ol_run *run, ol_scaled_newton *newton, ol_progress *progress,
                         ol_error *err) {
  ol_copy(run->n, run->x0, run->here.x);
  run->here.evaluated = false;
  OL_TRY(ol_run_evaluate(run, &run->here, err));
  ol_scaled_newton_forget(run, newton);
  ol_progress_forget(progress);
  ol_fill(run->n, 0, progress->reach);
  bool moved = isfinite(run->here.f) && ol_all_finite(run->n, run->here.g);
  for (int step = 0, kinks = 0; step < MOST_STEPS && moved && kinks < MOST_KINKS; step++) {
    OL_TRY(ol_balanced_update(run, &newton->model, progress, err));
    kinks += ol_scaled_newton_crossed_kink(run, newton, progress);
    OL_TRY(ol_scaled_newton_step(run, newton, progress, &moved, err));
    moved = moved && !ol_progress_exhausted(progress);
  }
  return OL_OK;
}

ol_status ol_scout(ol_run *run, ol_scaled_newton *newton, ol_progress *progress, ol_iterate *best,
                   double bar, bool *moved, ol_error *err) {
  int64_t iteration = run->iteration, best_shape = newton->shape;
  ol_iterate_copy(run->n, &run->here, best);
  ol_status status = OL_OK;
  *moved = false;
  for (newton->shape = 0; newton->shape < OL_REGION_SHAPES && status == OL_OK; newton->shape++) {
    status = explore(run, newton, progress, err);
    if (status == OL_OK && run->here.f < bar) {
      *moved = true;
      bar = run->here.f;
      best_shape = newton->shape;
      ol_iterate_copy(run->n, &run->here, best);
    }
  }
  newton->shape = best_shape;
  ol_iterate_copy(run->n, best, &run->here);
  run->iteration = iteration + *moved;
  ol_progress_forget(progress);
  return status;
}
