#include "kernels/reduce.h"

#include "core/memory.h"
#include "core/threads.h"

#include <string.h>

typedef struct {
  ol_along_kernel *kernel;
  ol_lines lines;
  const char *in;
  char *out;
  int64_t in_size, out_size; /* of an element */
  int64_t out_rows;          /* for each outer index */
} job;

static void fold_outer(void *context, int64_t first, int64_t last, int worker) {
  (void)worker;
  const job *work = context;
  ol_lines own = work->lines;
  own.outer = last - first;
  work->kernel(&own, work->in + first * own.outer_step * work->in_size,
               work->out + first * work->out_rows * own.width * work->out_size);
}

static void fold_inner(void *context, int64_t first, int64_t last, int worker) {
  (void)worker;
  const job *work = context;
  ol_lines own = work->lines;
  own.inner = last - first;
  work->kernel(&own, work->in + first * own.inner_step * work->in_size,
               work->out + first * work->out_size);
}

/* Each worker finds the extreme of its part of one line. */
typedef struct {
  job work;
  int64_t positions[OL_MAX_THREADS];
  _Alignas(8) char values[OL_MAX_THREADS * 8];
} contest;

static void enter_contest(void *context, int64_t first, int64_t last, int worker) {
  contest *all = context;
  const job *work = &all->work;
  int64_t step_bytes = work->lines.step * work->in_size, position;
  work->kernel(&(ol_lines){1, last - first, 1, .step = work->lines.step},
               work->in + first * step_bytes, &position);
  all->positions[worker] = first + position;
  memcpy(all->values + worker * work->in_size, work->in + (first + position - 1) * step_bytes,
         (size_t)work->in_size);
}

static void hold_contest(job work, int workers, bool for_position) {
  contest all = {work};
  ol_parallel(workers, work.lines.length, enter_contest, &all);
  int64_t winner;
  work.kernel(&(ol_lines){1, workers, 1, .step = 1}, all.values, &winner);
  const char *results = for_position ? (const char *)all.positions : all.values;
  memcpy(work.out, results + (winner - 1) * work.out_size, (size_t)work.out_size);
}

static __attribute__((noinline)) void share(ol_fold which, ol_dtype dtype, const ol_lines *lines,
                                            const void *in, void *out, int workers) {
  enum { COLUMNS_PER_WORKER = 64 };
  ol_along_kernel *const *kernels = ol_reduce_kernels(dtype)->along;
  bool locates = ol_gives_positions(which);
  int64_t size = (int64_t)ol_dtype_size(dtype);
  job work = {kernels[which], *lines, in, out, .in_size = size};
  work.out_size = locates ? (int64_t)sizeof(int64_t) : size;
  work.out_rows = which >= OL_FOLD_CUMSUM ? lines->length : 1;
  int64_t by_outer = ol_min(workers, lines->outer);
  int64_t by_inner = ol_min(workers, lines->inner / COLUMNS_PER_WORKER);
  if (lines->outer * lines->inner == 1 &&
      (locates || which == OL_FOLD_MAX || which == OL_FOLD_MIN)) {
    work.kernel = kernels[locates ? which : which == OL_FOLD_MAX ? OL_FOLD_ARGMAX : OL_FOLD_ARGMIN];
    hold_contest(work, workers, locates);
  } else if (by_inner > by_outer) {
    ol_parallel((int)by_inner, lines->inner, fold_inner, &work);
  } else {
    ol_parallel((int)by_outer, lines->outer, fold_outer, &work);
  }
}

/* Whether it is a matrix that is better taken with its outer and inner dimensions swapped: a
 * transposed one, or one too narrow to search a row at a time. */
static bool is_better_turned(ol_fold which, const ol_lines *lines) {
  enum { NARROW = 8 };
  if (which >= OL_FOLD_CUMSUM)
    return false;
  if (lines->inner == 1)
    return lines->outer >= (ol_gives_positions(which) ? NARROW : 2) && lines->outer_step > 0 &&
           lines->outer_step < lines->step;
  return lines->outer == 1 && ((lines->step > 0 && lines->step < lines->inner_step) ||
                               (ol_gives_positions(which) && lines->inner < NARROW));
}

void ol_fold_lines(ol_fold which, ol_dtype dtype, const ol_lines *lines, const void *in,
                   void *out) {
  enum { ELEMENTS_PER_WORKER = 1 << 15 };
  ol_lines turned;
  if (is_better_turned(which, lines)) {
    turned = (ol_lines){lines->inner, lines->length,     lines->outer, lines->inner_step,
                        lines->step,  lines->outer_step, lines->outer};
    lines = &turned;
  }
  int workers = ol_workers_for(lines->outer * lines->length * lines->inner, ELEMENTS_PER_WORKER);
  if (workers > 1)
    share(which, dtype, lines, in, out, workers);
  else
    ol_reduce_kernels(dtype)->along[which](lines, in, out);
}
