#include "solve/sampler.h"

#include "solve/driver.h"

enum { UNIFORM_DRAWS = 4096, LARGEST_PREFETCHED_BATCH = 32 };

/* A batch this large fails to be allocated, where a larger one could overflow a count. */
static const int64_t BEYOND_MEMORY = (int64_t)1 << 40;

void ol_sampler_start(ol_sampler *sampler, ol_run *run, ol_sampling order) {
  const ol_settings *settings = &run->settings;
  *sampler = (ol_sampler){run, settings->sampling < 0 ? order : (ol_sampling)settings->sampling,
                          ol_min(ol_max(settings->batch, 1), BEYOND_MEMORY)};
  if (ol_is_stream(run->problem))
    return;
  int64_t n = ol_epoch_size(run->problem);
  if (sampler->order != OL_UNIFORM || n == 1)
    sampler->batch = ol_min(sampler->batch, n);
  sampler->length = sampler->order == OL_UNIFORM ? ol_max(UNIFORM_DRAWS, sampler->batch) : n;
  sampler->position = sampler->length;
  ol_run_state(run, "rows", OL_INT64, sampler->length, &sampler->queue);
  ol_run_keep(run, "next_row", OL_INT64, 1, &sampler->position);
  for (int64_t i = 0; sampler->queue && sampler->order != OL_UNIFORM && i < n; i++)
    sampler->queue[i] = i;
}

static void refill(ol_sampler *sampler) {
  ol_rng *rng = sampler->run->rng;
  sampler->position = 0;
  if (sampler->order == OL_SHUFFLE)
    ol_rng_shuffle(rng, sampler->length, sampler->queue);
  else if (sampler->order == OL_UNIFORM)
    ol_rng_fill_integers(rng, 0, ol_epoch_size(sampler->run->problem) - 1, sampler->length,
                         sampler->queue);
}

ol_batch ol_sampler_next(ol_sampler *sampler, int64_t size) {
  const ol_run *run = sampler->run;
  if (sampler->length == 0)
    return (ol_batch){{.count = size}, run->rng, run->iteration + 1};
  size = ol_min(size, sampler->length);
  if (sampler->position + (sampler->order == OL_UNIFORM ? size : 1) > sampler->length)
    refill(sampler);
  const int64_t *rows = sampler->queue + sampler->position;
  int64_t left = sampler->length - sampler->position, count = ol_min(size, left);
  int64_t ahead = ol_max(count, OL_ROWS_AHEAD);
  sampler->position += count;
  if (sampler->order == OL_CYCLIC)
    return (ol_batch){{*rows, count}};
  if (run->problem->data && count <= LARGEST_PREFETCHED_BATCH && count + 2 * ahead <= left)
    for (int64_t k = ahead; k < ahead + count; k++)
      ol_dataset_prefetch(run->problem->data, rows[k], rows[k + ahead]);
  return (ol_batch){{.count = count, .list = rows}};
}

void ol_run_default_epochs(ol_run *run, double epochs) {
  if (ol_driver_of(run)->default_budget && run->problem->rows > 0)
    run->settings.epochs = epochs;
}
