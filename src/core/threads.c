#include "core/threads.h"

#include "core/memory.h"

#include <omp.h>

static int thread_count; /* 0 until it is asked for or set */

int ol_threads(void) {
  if (!thread_count)
    thread_count = (int)ol_min(omp_get_max_threads(), OL_MAX_THREADS);
  return thread_count;
}

void ol_set_threads(int count) { thread_count = count; }

int ol_workers_for(int64_t items, int64_t grain) {
  if (items < 2 * grain || omp_in_parallel())
    return 1;
  return (int)ol_min(items / grain, ol_threads());
}

void ol_parallel(int workers, int64_t items, ol_task *task, void *context) {
  if (workers <= 1) {
    task(context, 0, items, 0);
    return;
  }
#pragma omp parallel for num_threads(workers) schedule(static, 1)
  for (int worker = 0; worker < workers; worker++)
    task(context, items * worker / workers, items * (worker + 1) / workers, worker);
}
