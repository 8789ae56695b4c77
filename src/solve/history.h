/* The rows that a run leaves behind. Unless they were asked for, every second one goes whenever
 * there are too many, so a long run's memory stays flat. */
#pragma once

#include "core/memory.h"

/* A row has these, then the metrics, then x if it is kept. NaN is what was not computed. */
enum {
  OL_HISTORY_ITERATION,
  OL_HISTORY_SAMPLES,
  OL_HISTORY_SECONDS,
  OL_HISTORY_VALUE,
  OL_HISTORY_GRAD_NORM,
  OL_HISTORY_BATCH_VALUE,
  OL_HISTORY_COLUMNS
};

extern const char *const ol_history_names[OL_HISTORY_COLUMNS];

typedef struct {
  double *rows;
  int64_t width;
  int64_t limit; /* the most rows; 0 if they are never thinned */
  struct {
    int64_t count;
    int64_t stride; /* iterations from one thinned row to the next */
  } kept;
  double *losses; /* of a run on a stream: each step's, before its update; never thinned */
  int64_t loss_count;
} ol_history;

ol_status ol_history_start(ol_history *history, int64_t width, bool thinned, int64_t max_iter,
                           ol_error *err);

/* Room for the row after the last. It counts only once ol_history_keep is called. */
ol_status ol_history_draft(ol_history *history, double **row, ol_error *err);
void ol_history_keep(ol_history *history);

/* `step` counts from 0. Steps that were passed over get NaN. */
ol_status ol_history_note_loss(ol_history *history, int64_t step, double loss, ol_error *err);

/* The iteration of the last row, or -1. */
int64_t ol_history_latest(const ol_history *history);

void ol_history_release(ol_history *history);
