#include "problem/design.h"

#include "core/threads.h"
#include "kernels/vector.h"
#include "kernels/vector_kernels.h"
#include "linalg/product.h"

enum { TILE_ELEMENTS = 1 << 15, FEWEST_TILE_ROWS = 16, WORK_PER_WORKER = 1 << 14 };

void ol_design_init(ol_design *design, const ol_field *a, int64_t width, bool intercept) {
  int64_t columns = a->shape.dim[1];
  *design = (ol_design){a, columns, width, intercept, (columns + intercept) * width};
}

void ol_design_release(ol_design *design) {
  ol_free(design->tiles);
  ol_free(design->sums);
}

static int64_t tile_rows(const ol_design *design) {
  return ol_max(TILE_ELEMENTS / (design->columns + 1), FEWEST_TILE_ROWS);
}

/* Padded, so that no two threads write to one cache line. */
static int64_t sums_stride(const ol_design *design) { return ol_ceil_div(design->size, 16) * 16; }

static int64_t tile_size(const ol_design *design) {
  return design->a->sparse ? 0 : tile_rows(design) * design->columns;
}

ol_status ol_design_prepare(ol_design *design, ol_error *err) {
  int workers = ol_threads();
  if (workers == design->workers)
    return OL_OK;
  OL_TRY(ol_reserve(&design->tiles, workers * tile_size(design) + 1, sizeof(double), err));
  OL_TRY(ol_reserve(&design->sums, (workers - 1) * sums_stride(design) + 1, sizeof(double), err));
  design->workers = workers;
  return OL_OK;
}

const double *ol_design_gather(const ol_design *design, const ol_rows *rows, int worker) {
  const ol_field *a = design->a;
  double *tile = design->tiles + worker * tile_size(design);
  ol_error never;
  for (int64_t k = 0; k < rows->count; k++)
    ol_convert(design->columns, a->dtype, ol_field_row(a, ol_row_at(rows, k)), OL_FLOAT64,
               tile + k * design->columns, &never);
  return tile;
}

/* At most `tile_rows` of them, in place if they can be. */
static const double *tile_of(const ol_design *design, const ol_rows *rows, int worker) {
  if (design->a->dtype == OL_FLOAT64 && (!rows->list || rows->count == 1))
    return ol_field_row(design->a, ol_row_at(rows, 0));
  return ol_design_gather(design, rows, worker);
}

/* Scattered rows with one score each are taken one by one, which copies nothing. */
static int64_t rows_at_once(const ol_design *design, const ol_rows *rows) {
  return design->width == 1 && (rows->list || rows->count == 1) ? 1 : tile_rows(design);
}

static void dense_scores(const ol_design *design, const ol_rows *rows, const double *x, double *z,
                         int worker) {
  int64_t d = design->columns, width = design->width, step = rows_at_once(design, rows);
  for (int64_t k = 0; k < rows->count; k += step) {
    ol_rows part = ol_rows_part(rows, k, ol_min(step, rows->count - k));
    const double *tile = tile_of(design, &part, worker);
    if (step == 1)
      z[k] = ol_vector_kernels(OL_FLOAT64)->dot(d, tile, x);
    else
      ol_gemm(OL_FLOAT64, false, false, part.count, width, d, tile, d, x, width, false,
              z + k * width, width);
  }
}

static void dense_add(const ol_design *design, const ol_rows *rows, const double *weights,
                      double *sums, int worker) {
  int64_t d = design->columns, width = design->width, step = rows_at_once(design, rows);
  for (int64_t k = 0; k < rows->count; k += step) {
    ol_rows part = ol_rows_part(rows, k, ol_min(step, rows->count - k));
    const double *tile = tile_of(design, &part, worker);
    if (step == 1)
      ol_vector_kernels(OL_FLOAT64)->combine(d, weights[k], tile, 1, sums, sums);
    else
      ol_gemm(OL_FLOAT64, true, false, d, width, part.count, tile, d, weights + k * width, width,
              true, sums, width);
  }
}

typedef struct {
  const ol_design *design;
  const ol_rows *rows;
  const double *from;
  double *to;
} product;

static void score_share(void *context, int64_t first, int64_t last, int worker) {
  const product *job = context;
  const ol_design *design = job->design;
  ol_rows rows = ol_rows_part(job->rows, first, last - first);
  int64_t width = design->width;
  double *z = job->to + first * width;
  if (design->a->sparse)
    for (int64_t k = 0; k < rows.count; k++)
      ol_sparse_row_dots(design->a->sparse, ol_row_at(&rows, k), width, job->from, z + k * width);
  else
    dense_scores(design, &rows, job->from, z, worker);
  for (int64_t k = 0; design->intercept && k < rows.count; k++)
    ol_add_scaled(width, 1, job->from + design->columns * width, z + k * width);
}

static double *sums_of(const ol_design *design, double *first, int worker) {
  return worker == 0 ? first : design->sums + (worker - 1) * sums_stride(design);
}

static void add_share(void *context, int64_t first, int64_t last, int worker) {
  const product *job = context;
  const ol_design *design = job->design;
  ol_rows rows = ol_rows_part(job->rows, first, last - first);
  int64_t width = design->width;
  const double *weights = job->from + first * width;
  double *sums = sums_of(design, job->to, worker);
  if (design->a->sparse)
    for (int64_t k = 0; k < rows.count; k++)
      ol_sparse_row_adds(design->a->sparse, ol_row_at(&rows, k), width, weights + k * width, sums);
  else
    dense_add(design, &rows, weights, sums, worker);
  for (int64_t k = 0; design->intercept && k < rows.count; k++)
    ol_add_scaled(width, 1, weights + k * width, sums + design->columns * width);
}

static int workers_for(const ol_design *design, int64_t count, int64_t grain) {
  if (count == 1)
    return 1;
  int workers = ol_workers_for(count * (design->a->row_size + 1) * design->width, grain);
  return (int)ol_min(ol_min(workers, design->workers), count);
}

void ol_design_scores(const ol_design *design, const ol_rows *rows, const double *x, double *z) {
  if (rows->count == 1 && design->width == 1) {
    *z = ol_design_row_score(design, ol_row_at(rows, 0), x);
    return;
  }
  product job = {design, rows, x, z};
  int workers = workers_for(design, rows->count, WORK_PER_WORKER);
  if (workers == 1)
    score_share(&job, 0, rows->count, 0);
  else
    ol_parallel(workers, rows->count, score_share, &job);
}

void ol_design_add(const ol_design *design, const ol_rows *rows, const double *weights,
                   double *sums) {
  add_share(&(product){design, rows, weights, sums}, 0, rows->count, 0);
}

ol_accumulator ol_accumulator_begin(const ol_design *design, int64_t count, double *sums) {
  /* A thread must earn the clearing and the combining of its sums. */
  int workers = workers_for(design, count, ol_max(WORK_PER_WORKER, design->size));
  for (int i = 0; i < workers; i++)
    memset(sums_of(design, sums, i), 0, (size_t)design->size * sizeof *sums);
  return (ol_accumulator){design, workers, sums};
}

void ol_accumulator_add(const ol_accumulator *total, const ol_rows *rows, const double *weights) {
  if (total->workers == 1)
    ol_design_add(total->design, rows, weights, total->sums);
  else
    ol_parallel(total->workers, rows->count, add_share,
                &(product){total->design, rows, weights, total->sums});
}

void ol_accumulator_end(const ol_accumulator *total) {
  for (int i = 1; i < total->workers; i++)
    ol_axpy(total->design->size, 1, sums_of(total->design, total->sums, i), total->sums);
}

double ol_design_squared_norm(const ol_design *design, int64_t row) {
  const ol_sparse *a = design->a->sparse;
  const double *values = a ? a->value + a->start[row] : ol_design_row(design, row, 0);
  int64_t count = a ? a->start[row + 1] - a->start[row] : design->columns;
  return ol_dot(count, values, values) + design->intercept;
}
