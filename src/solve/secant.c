#include "solve/secant.h"

#include "core/threads.h"
#include "kernels/basis_kernels.h"
#include "kernels/vector.h"
#include "kernels/vector_kernels.h"

/* Entries at a time, so that the vectors used with every pair stay in the nearest caches. */
enum { TILE = 4096, LINE = 16, SECANT_GRAIN = 4096 };

/* From here on the pairs outgrow a core's own caches. */
enum { LONG_PAIRS = 1 << 14 };

/* Each worker's sums have cache lines to themselves. */
static int64_t share_size(const ol_secants *secants) { return 4 * secants->memory + 8; }

void ol_secants_start(ol_secants *secants, ol_run *run, int64_t memory) {
  secants->n = run->n;
  secants->memory = memory;
  secants->dtype = run->n >= LONG_PAIRS ? OL_FLOAT32 : OL_FLOAT64;
  secants->stride = ol_ceil_div(run->n, LINE) * LINE;
  secants->workers = ol_workers_for(run->n, SECANT_GRAIN);
  ol_run_state(run, "pairs", secants->dtype, 2 * memory * secants->stride, &secants->pairs);
  ol_run_state(run, "sy", OL_FLOAT64, memory * memory, &secants->sy);
  ol_run_state(run, "yy", OL_FLOAT64, memory * memory, &secants->yy);
  ol_run_state(run, "with_g", OL_FLOAT64, 2 * memory, &secants->with_g);
  ol_run_keep(run, "ring", OL_INT64, 2, &secants->ring);
  ol_run_keep(run, "unit", OL_FLOAT64, 2, &secants->unit);
  secants->vectors = ol_pool_take(&run->pool, 2 * memory, sizeof *secants->vectors);
  secants->weights = ol_pool_doubles(&run->pool, 2 * memory);
  secants->shares = ol_pool_doubles(&run->pool, secants->workers * share_size(secants));
}

static int64_t slot_of(const ol_secants *secants, int64_t age) {
  int64_t slot = secants->ring.oldest + age;
  return slot < secants->memory ? slot : slot - secants->memory;
}

static void list_vectors(ol_secants *secants, int64_t count) {
  int64_t bytes = secants->stride * (int64_t)ol_dtype_size(secants->dtype);
  for (int64_t age = 0; age < count; age++) {
    char *s = secants->pairs + 2 * slot_of(secants, age) * bytes;
    secants->vectors[2 * age] = s;
    secants->vectors[2 * age + 1] = s + bytes;
  }
}

typedef struct {
  ol_secants *secants;
  const ol_iterate *before, *after;
  const double *g;
  double g_weight, *direction;
} pass;

/* Shares are counted in cache lines, so that every vector access is aligned. */
static void spread(ol_secants *secants, ol_task *task, pass *job) {
  int workers = secants->workers > 1 ? (int)ol_min(secants->workers, ol_threads()) : 1;
  ol_fill(secants->workers * share_size(secants), 0, secants->shares);
  ol_parallel(workers, secants->stride / LINE, task, job);
  for (int worker = 1; worker < workers; worker++)
    ol_axpy(share_size(secants), 1, secants->shares + worker * share_size(secants),
            secants->shares);
}

/* Forms the new pair, and its y's and the gradient's products with every vector. */
static void add_share(void *context, int64_t first_line, int64_t last_line, int worker) {
  const pass *job = context;
  const ol_secants *secants = job->secants;
  const ol_basis_table *kernels = ol_basis_kernels(secants->dtype);
  int64_t count = secants->ring.count, end = ol_min(LINE * last_line, secants->n);
  void *s = secants->vectors[2 * count], *y = secants->vectors[2 * count + 1];
  double *sums = secants->shares + worker * share_size(secants);
  for (int64_t i = LINE * first_line; i < end; i += TILE) {
    int64_t last = ol_min(i + TILE, end);
    kernels->store_difference(i, last, secants->unit.s, job->after->x, job->before->x, s);
    kernels->store_difference(i, last, secants->unit.y, job->after->g, job->before->g, y);
    kernels->dots(i, last, 2 * count + 2, secants->vectors, job->g, sums,
                  sums + 2 * secants->memory);
  }
}

static double unit_for(double size) { return isnormal(size) ? exp2(-logb(size)) : 1; }

void ol_secants_add(ol_secants *secants, const ol_iterate *before, const ol_iterate *after,
                    const double *next_g) {
  int64_t m = secants->memory;
  if (secants->ring.count == 0) {
    secants->unit.s = unit_for(ol_distance(secants->n, after->x, before->x));
    secants->unit.y = unit_for(ol_max_abs(secants->n, before->g));
  }
  if (secants->ring.count == m) {
    secants->ring.oldest = slot_of(secants, 1);
    secants->ring.count--;
  }
  int64_t newest = secants->ring.count, slot = slot_of(secants, newest);
  list_vectors(secants, newest + 1);
  spread(secants, add_share, &(pass){secants, before, after, .g = next_g});

  const double *with_y = secants->shares + 2 * m;
  ol_copy(2 * m, secants->shares, secants->with_g);
  double sy = with_y[2 * newest], yy = with_y[2 * newest + 1];
  /* A pair that has outrun the units ends the memory, so that the next one sets new units. */
  double range = secants->dtype == OL_FLOAT32 ? 0x1p160 : 0x1p900;
  if (sy > 0 && !(fmax(sy, yy) < range && fmin(sy, yy) > 1 / range))
    ol_secants_clear(secants);
  if (!(sy > 0) || secants->ring.count != newest)
    return;
  for (int64_t age = 0; age <= newest; age++) {
    int64_t other = slot_of(secants, age);
    secants->sy[other * m + slot] = with_y[2 * age];
    secants->yy[other * m + slot] = secants->yy[slot * m + other] = with_y[2 * age + 1];
  }
  secants->ring.count++;
}

/* The two loops. With q = g - sum alpha y, H g = gamma q + sum (alpha - beta) s. Gives the
 * weight of g in the direction. */
static double find_weights(ol_secants *secants) {
  int64_t m = secants->memory, count = secants->ring.count, newest = slot_of(secants, count - 1);
  const double *sy = secants->sy, *yy = secants->yy;
  double *weights = secants->weights, gamma = sy[newest * m + newest] / yy[newest * m + newest];
  for (int64_t i = count - 1; i >= 0; i--) {
    int64_t row = slot_of(secants, i);
    double s_q = secants->with_g[2 * i] * secants->unit.y;
    for (int64_t j = count - 1; j > i; j--)
      s_q -= weights[2 * j + 1] * sy[row * m + slot_of(secants, j)];
    weights[2 * i + 1] = s_q * (1 / sy[row * m + row]);
  }
  for (int64_t i = 0; i < count; i++) {
    int64_t row = slot_of(secants, i);
    double y_r = secants->with_g[2 * i + 1] * secants->unit.y;
    for (int64_t j = 0; j < count; j++)
      y_r -= weights[2 * j + 1] * yy[row * m + slot_of(secants, j)];
    y_r *= gamma;
    for (int64_t j = 0; j < i; j++)
      y_r -= weights[2 * j] * sy[slot_of(secants, j) * m + row];
    weights[2 * i] = y_r * (1 / sy[row * m + row]) - weights[2 * i + 1];
  }
  double to_x = 1 / secants->unit.s;
  for (int64_t i = 0; i < count; i++) {
    weights[2 * i] *= to_x;
    weights[2 * i + 1] *= gamma * to_x;
  }
  return -gamma * to_x * secants->unit.y;
}

/* Goes backward, to start on what the other pass has left in the cache. */
static void direction_share(void *context, int64_t first_line, int64_t last_line, int worker) {
  const pass *job = context;
  const ol_secants *secants = job->secants;
  int64_t start = LINE * first_line, end = ol_min(LINE * last_line, secants->n);
  for (int64_t i = start + (end - start - 1) / TILE * TILE; i >= start; i -= TILE) {
    int64_t size = ol_min(TILE, end - i);
    ol_basis_kernels(secants->dtype)
        ->mix(i, i + size, 2 * secants->ring.count, secants->vectors, secants->weights,
              job->g_weight, job->g, job->direction);
    secants->shares[worker * share_size(secants)] +=
        ol_vector_kernels(OL_FLOAT64)->dot(size, job->g + i, job->direction + i);
  }
}

double ol_secants_direction(ol_secants *secants, const double *g, double *direction) {
  double g_weight = find_weights(secants);
  list_vectors(secants, secants->ring.count);
  spread(secants, direction_share,
         &(pass){secants, .g = g, .g_weight = g_weight, .direction = direction});
  return secants->shares[0];
}
