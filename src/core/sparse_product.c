/* Products of a sparse matrix and a dense one. */
#include "core/memory.h"
#include "core/sparse.h"
#include "core/threads.h"

#include <string.h>

enum { WORK_PER_THREAD = 1 << 14 };

typedef struct {
  const ol_sparse *a;
  int64_t width;
  const double *x;
  double *y;
  int workers;
} product;

/* The threads share out entries and rows, not rows alone, which may differ widely in length. */
static int64_t work_before(const ol_sparse *a, int64_t row) { return a->start[row] + row; }

static int64_t row_at_work(const ol_sparse *a, int64_t work) {
  int64_t low = 0, high = a->rows;
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    if (work_before(a, middle) < work)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static void gather_rows(void *context, int64_t first, int64_t last, int worker) {
  (void)worker;
  const product *p = context;
  const ol_sparse *a = p->a;
  int64_t width = p->width;
  for (int64_t i = row_at_work(a, first), end = row_at_work(a, last); i < end; i++)
    ol_sparse_row_dots(a, i, width, p->x, p->y + i * width);
}

void ol_sparse_dot(const ol_sparse *a, int64_t width, const double *x, double *y) {
  int64_t work = work_before(a, a->rows);
  product p = {a, width, x, y, ol_workers_for(work * width, WORK_PER_THREAD)};
  ol_parallel(p.workers, work, gather_rows, &p);
}

/* Padded, so that no two threads write to one cache line. */
static int64_t sums_stride(const product *p) {
  return ol_ceil_div(p->a->columns * p->width, 16) * 16;
}

static double *sums_of(const product *p, int worker) {
  return worker == 0 ? p->y : p->a->scratch + (worker - 1) * sums_stride(p);
}

static void scatter_rows(void *context, int64_t first, int64_t last, int worker) {
  const product *p = context;
  const ol_sparse *a = p->a;
  int64_t width = p->width;
  double *sums = sums_of(p, worker);
  memset(sums, 0, (size_t)(a->columns * width) * sizeof(double));
  for (int64_t i = row_at_work(a, first), end = row_at_work(a, last); i < end; i++)
    ol_sparse_row_adds(a, i, width, p->x + i * width, sums);
}

static void combine_sums(void *context, int64_t first, int64_t last, int worker) {
  (void)worker;
  const product *p = context;
  for (int other = 1; other < p->workers; other++)
    ol_add_scaled(last - first, 1, sums_of(p, other) + first, p->y + first);
}

void ol_sparse_transposed_dot(ol_sparse *a, int64_t width, const double *x, double *y) {
  int64_t work = work_before(a, a->rows), size = a->columns * width;
  /* A thread must earn the clearing and combining of its own sums. */
  product p = {a, width, x, y, ol_workers_for(work * width, ol_max(WORK_PER_THREAD, size))};
  ol_error unused;
  if (p.workers > 1 &&
      ol_reserve(&a->scratch, (p.workers - 1) * sums_stride(&p), sizeof(double), &unused) != OL_OK)
    p.workers = 1;
  ol_parallel(p.workers, work, scatter_rows, &p);
  if (p.workers > 1)
    ol_parallel(ol_workers_for(size, WORK_PER_THREAD), size, combine_sums, &p);
}
