/* The one set of threads. OpenBLAS stays on the calling thread, and we split its work ourselves. */
#pragma once

#include <stdint.h>

#define OL_MAX_THREADS 256

int ol_threads(void);
void ol_set_threads(int count);
/* For a forked worker, whose siblings take the other cores. */
void ol_keep_to_one_thread(void);

/* How many workers `items` deserve, if each should get at least `grain` of them. Inside a
 * parallel loop this is 1. */
int ol_workers_for(int64_t items, int64_t grain);

/* Does items first .. last - 1. `worker` counts from 0. */
typedef void ol_task(void *context, int64_t first, int64_t last, int worker);

/* Splits `items` into `workers` even, consecutive shares, and returns when all are done. The shares
 * may run one after another, so none may wait for another. */
void ol_parallel(int workers, int64_t items, ol_task *task, void *context);
