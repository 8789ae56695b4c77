/* The order in which a method takes a finite sum's rows. */
#pragma once

#include "problem/batch.h"
#include "solve/method.h"

/* How long before its turn a row starts to load. */
enum { OL_ROWS_AHEAD = 4 };

typedef struct {
  const ol_run *run;
  ol_sampling order;
  int64_t batch;  /* the usual size */
  int64_t length; /* of the queue; 0 for a stream */
  int64_t *queue; /* rows that are drawn ahead, so that they can be loaded ahead */
  int64_t position;
} ol_sampler;

/* In a method's `start`; the caller checks the pool. `order` applies if no `sampling` was given.
 * A problem without batches counts as one row. */
void ol_sampler_start(ol_sampler *sampler, ol_run *run, ol_sampling order);

/* The next batch, which lasts until the next call. It has `size` rows, but never reaches past the
 * end of a shuffled or cyclic pass, nor has more than `length`. */
ol_batch ol_sampler_next(ol_sampler *sampler, int64_t size);

/* The same for a batch of one row of a finite sum. */
static inline int64_t ol_sampler_next_row(ol_sampler *sampler) {
  const ol_dataset *data = sampler->run->problem->data;
  if (!data || sampler->position + 2 * OL_ROWS_AHEAD >= sampler->length) {
    ol_rows rows = ol_sampler_next(sampler, 1).rows;
    return ol_row_at(&rows, 0);
  }
  const int64_t *rows = sampler->queue + sampler->position++;
  ol_dataset_prefetch(data, rows[OL_ROWS_AHEAD], rows[2 * OL_ROWS_AHEAD]);
  return *rows;
}

/* For a method that takes many steps at once: whether it may take another. */
static inline bool ol_run_may_go_on(const ol_run *run) {
  return run->iteration < run->until && run->problem->evals.samples < run->samples_until;
}

/* For the methods that do not converge by themselves. */
enum { OL_DEFAULT_EPOCHS = 100 };

/* In `start`: the budget of a run on a finite sum that was given none. */
void ol_run_default_epochs(ol_run *run, double epochs);
