/* Stands in for core/threads.c. It shares even a small input among three workers, and runs them in
 * turn, so that the fuzzer reaches the code that splits and joins work, repeatably. */
#include "core/threads.h"

enum { WORKERS = 3 };

int ol_threads(void) { return WORKERS; }

int ol_workers_for(int64_t items, int64_t grain) {
  (void)grain;
  return items < WORKERS ? 1 : WORKERS;
}

void ol_parallel(int workers, int64_t items, ol_task *task, void *context) {
  for (int worker = 0; worker < workers; worker++)
    task(context, items * worker / workers, items * (worker + 1) / workers, worker);
}
