/* Weighted Gram matrices of a linear model's rows: the work of its Hessian. */
#include "problem/design.h"

#include "core/threads.h"
#include "kernels/gram.h"
#include "kernels/vector.h"
#include "kernels/vector_kernels.h"

#include <math.h>

enum { WORK_PER_WORKER = 1 << 16, TILE_ROWS = 96 };

typedef struct {
  const ol_design *design;
  const double *weights;
  int64_t weight_stride, side, stride;
  double *grams[OL_MAX_THREADS], *scaled[OL_MAX_THREADS];
} gram_job;

static void add_sparse_row(const gram_job *job, int64_t row, double weight, double *gram) {
  const ol_sparse *a = job->design->a->sparse;
  const int32_t *column = a->column + a->start[row];
  const double *value = a->value + a->start[row];
  int64_t entries = a->start[row + 1] - a->start[row], side = job->side;
  for (int64_t i = 0; i < entries; i++) {
    double *line = gram + column[i] * job->stride, scale = weight * value[i];
    for (int64_t j = 0; j <= i; j++)
      line[column[j]] += scale * value[j];
  }
  if (job->design->intercept) {
    ol_sparse_row_add(a, row, weight, gram + (side - 1) * job->stride);
    gram[(side - 1) * (job->stride + 1)] += weight;
  }
}

/* Each row is scaled by the root of its weight. Those of negative weight gather at the back. */
static void add_dense_rows(const gram_job *job, int64_t first, int64_t count, int64_t following,
                           int worker) {
  const ol_design *design = job->design;
  const ol_field *a = design->a;
  double *scaled = job->scaled[worker];
  int64_t front = 0, back = count;
  for (int64_t k = first; k < first + count; k++) {
    double weight = job->weights[k * job->weight_stride], root = sqrt(fabs(weight));
    if (weight == 0)
      continue;
    double *to = scaled + (weight < 0 ? --back : front++) * job->stride;
    ol_vector_kernels(OL_FLOAT64)
        ->scale(design->columns, root, ol_design_row(design, k, worker), to);
    if (design->intercept)
      to[design->columns] = root;
  }
  const char *next = ol_field_row(a, first + count);
  ol_gram_update update = {
      front, job->side,          job->stride, scaled,
      1,     job->grams[worker], next,        next + (size_t)following * a->row_bytes};
  if (front > 0)
    ol_gram_kernels(OL_FLOAT64)->add(&update);
  update.count = count - back;
  update.rows = scaled + back * job->stride;
  update.sign = -1;
  if (update.count > 0)
    ol_gram_kernels(OL_FLOAT64)->add(&update);
}

static void add_share(void *context, int64_t first, int64_t last, int worker) {
  const gram_job *job = context;
  if (!job->design->a->sparse) {
    for (int64_t k = first; k < last; k += TILE_ROWS) {
      int64_t count = ol_min(TILE_ROWS, last - k);
      add_dense_rows(job, k, count, ol_min(TILE_ROWS, last - k - count), worker);
    }
    return;
  }
  for (int64_t k = first; k < last; k++)
    if (job->weights[k * job->weight_stride] != 0)
      add_sparse_row(job, k, job->weights[k * job->weight_stride], job->grams[worker]);
}

double ol_design_gram_work(const ol_design *design) {
  /* The dense kernel does many multiplications in the time of one that waits for memory. */
  enum { DENSE_GAIN = 8, SPARSE_COST = 2 };
  double entries = (double)design->a->row_size + 1, pairs = entries * entries / 2;
  double row = design->a->sparse ? pairs * SPARSE_COST : entries + pairs / DENSE_GAIN;
  return row * (double)design->a->shape.dim[0];
}

static void combine_shares(const gram_job *job, int workers, double *gram) {
  for (int64_t i = 0; i < job->side; i++) {
    double *line = gram + i * job->side;
    ol_copy(i + 1, job->grams[0] + i * job->stride, line);
    for (int other = 1; other < workers; other++)
      ol_axpy(i + 1, 1, job->grams[other] + i * job->stride, line);
  }
}

ol_status ol_design_gram(const ol_design *design, const double *weights, int64_t weight_stride,
                         double *gram, ol_error *err) {
  int64_t rows = design->a->shape.dim[0], entries = design->a->row_size + 1;
  int64_t side = design->columns + design->intercept;
  int64_t padded = ol_ceil_div(side, OL_GRAM_BLOCK) * OL_GRAM_BLOCK;
  /* An odd number of cache lines spreads a column over all of the cache's sets. */
  gram_job job = {design, weights, weight_stride, side, padded + OL_GRAM_BLOCK / 2};
  int64_t grain = (WORK_PER_WORKER + side * side) / entries / entries + 1;
  int workers = (int)ol_min(ol_workers_for(rows, grain), design->workers);
  ol_pool pool = {0};
  for (int i = 0; i < workers; i++) {
    job.grams[i] = ol_pool_doubles(&pool, padded * job.stride);
    job.scaled[i] = ol_pool_doubles(&pool, design->a->sparse ? 0 : TILE_ROWS * job.stride);
  }
  ol_status status = ol_pool_check(&pool, err);
  if (status == OL_OK) {
    ol_parallel(workers, rows, add_share, &job);
    combine_shares(&job, workers, gram);
  }
  ol_pool_free(&pool);
  return status;
}
