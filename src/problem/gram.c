/* Weighted Gram matrices of a linear model's rows: the work of its Hessian. */
#include "problem/design.h"

#include "core/threads.h"
#include "kernels/vector.h"
#include "kernels/vector_kernels.h"

#include <cblas.h>
#include <math.h>

enum { WORK_PER_WORKER = 1 << 16, SYRK_ROWS = 256 };

typedef struct {
  const ol_design *design;
  const ol_rows *rows;
  const double *weights;
  int64_t stride, side;
  double *grams[OL_MAX_THREADS], *scaled[OL_MAX_THREADS];
} gram_job;

static void add_sparse_row(const gram_job *job, int64_t row, double weight, double *gram) {
  const ol_sparse *a = job->design->a->sparse;
  const int32_t *column = a->column + a->start[row];
  const double *value = a->value + a->start[row];
  int64_t entries = a->start[row + 1] - a->start[row], side = job->side;
  for (int64_t i = 0; i < entries; i++) {
    double *line = gram + column[i] * side, scale = weight * value[i];
    for (int64_t j = 0; j <= i; j++)
      line[column[j]] += scale * value[j];
  }
  if (job->design->intercept) {
    ol_sparse_row_add(a, row, weight, gram + (side - 1) * side);
    gram[side * side - 1] += weight;
  }
}

static void add_products(const gram_job *job, double sign, int64_t count, const double *scaled,
                         double *gram) {
  int side = (int)job->side;
  if (count > 0)
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, side, (int)count, sign, scaled, side, 1,
                gram, side);
}

/* Each row is scaled by the root of its weight. Those of negative weight gather at the back. */
static void add_dense_rows(const gram_job *job, int64_t first, int64_t count, int worker) {
  const ol_design *design = job->design;
  double *scaled = job->scaled[worker];
  int64_t side = job->side, front = 0, back = count;
  for (int64_t k = first; k < first + count; k++) {
    double weight = job->weights[k * job->stride], root = sqrt(fabs(weight));
    if (weight == 0)
      continue;
    double *to = scaled + (weight < 0 ? --back : front++) * side;
    ol_rows row = ol_rows_part(job->rows, k, 1);
    ol_vector_kernels(OL_FLOAT64)
        ->scale(design->columns, root, ol_design_tile(design, &row, worker), to);
    if (design->intercept)
      to[design->columns] = root;
  }
  add_products(job, 1, front, scaled, job->grams[worker]);
  add_products(job, -1, count - back, scaled + back * side, job->grams[worker]);
}

static void add_share(void *context, int64_t first, int64_t last, int worker) {
  const gram_job *job = context;
  memset(job->grams[worker], 0, (size_t)(job->side * job->side) * sizeof(double));
  if (!job->design->a->sparse) {
    for (int64_t k = first; k < last; k += SYRK_ROWS)
      add_dense_rows(job, k, ol_min(SYRK_ROWS, last - k), worker);
    return;
  }
  for (int64_t k = first; k < last; k++)
    if (job->weights[k * job->stride] != 0)
      add_sparse_row(job, ol_row_at(job->rows, k), job->weights[k * job->stride],
                     job->grams[worker]);
}

double ol_design_gram_work(const ol_design *design) {
  /* BLAS does many multiplications in the time of one that waits for memory. */
  enum { DENSE_GAIN = 8, SPARSE_COST = 2 };
  double entries = (double)design->a->row_size + 1, pairs = entries * entries / 2;
  double row = design->a->sparse ? pairs * SPARSE_COST : entries + pairs / DENSE_GAIN;
  return row * (double)design->a->shape.dim[0];
}

ol_status ol_design_gram(const ol_design *design, const ol_rows *rows, const double *weights,
                         int64_t stride, double *gram, ol_error *err) {
  int64_t side = design->columns + design->intercept, entries = design->a->row_size + 1;
  gram_job job = {design, rows, weights, stride, side, {gram}};
  int workers =
      ol_workers_for(rows->count, (WORK_PER_WORKER + side * side) / entries / entries + 1);
  workers = (int)ol_min(workers, design->workers);
  ol_pool pool = {0};
  for (int i = 0; i < workers; i++) {
    if (i > 0)
      job.grams[i] = ol_pool_take_raw(&pool, side * side, sizeof *gram);
    if (!design->a->sparse)
      job.scaled[i] = ol_pool_take_raw(&pool, SYRK_ROWS * side, sizeof *gram);
  }
  ol_status status = ol_pool_check(&pool, err);
  if (status == OL_OK)
    ol_parallel(workers, rows->count, add_share, &job);
  for (int i = 1; status == OL_OK && i < workers; i++)
    ol_axpy(side * side, 1, job.grams[i], gram);
  ol_pool_free(&pool);
  return status;
}
