#include "core/threads.h"
#include "kernels/prox_kernels.h"
#include "kernels/vector.h"

#include <math.h>

typedef struct {
  ol_prox_kernel *kernel;
  const ol_prox_job *job;
  ol_prox_totals shares[OL_MAX_THREADS];
} split_pass;

static void run_share(void *context, int64_t first, int64_t last, int worker) {
  split_pass *split = context;
  split->shares[worker] = split->kernel(split->job, first, last);
}

ol_prox_totals ol_run_prox_pass(ol_prox_pass pass, int64_t n, const ol_prox_job *job) {
  ol_prox_kernel *kernel = ol_prox_kernels()->passes[pass];
  if (n < 2 * OL_VECTOR_GRAIN)
    return kernel(job, 0, n);
  split_pass split = {.kernel = kernel, .job = job};
  int workers = ol_workers_for(n, OL_VECTOR_GRAIN);
  ol_parallel(workers, n, run_share, &split);
  ol_prox_totals totals = split.shares[0];
  for (int worker = 1; worker < workers; worker++) {
    totals.first += split.shares[worker].first;
    totals.second += split.shares[worker].second;
    totals.largest = fmax(totals.largest, split.shares[worker].largest);
  }
  return totals;
}
