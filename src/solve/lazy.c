#include "solve/lazy.h"

#include "kernels/vector.h"
#include "solve/driver.h"

/* The doubles of an entry. The last two are there only under a prox. An intercept's is always up to
 * date, and holds x itself. */
enum { U, BASE, AS_OF, WEIGHT, STAMPED_STRIDE };
enum { SHORTEST_HORIZON = 1024, STEPS_PER_SWEEP = 8 };
static const double LEAST_SCALE = 1e-100;

/* U and BASE together. */
typedef double pair __attribute__((vector_size(16), may_alias));

bool ol_lazy_suits(const ol_run *run) {
  const ol_linear_model *model = ol_as_linear_model(run->problem);
  return model && model->design.a->sparse &&
         (!run->prox || run->prox->form == OL_PROX_L1 || run->prox->form == OL_SET_BOX);
}

void ol_lazy_start(ol_lazy *lazy, ol_run *run, int64_t batch, double decay) {
  const ol_design *design = &ol_as_linear_model(run->problem)->design;
  int64_t sweep = design->columns / (design->a->row_size + 1) / batch;
  *lazy = (ol_lazy){.design = design,
                    .prox = run->prox,
                    .box = ol_prox_box(run->prox),
                    .l2 = run->problem->l2 + decay,
                    .intercept_l2 = decay,
                    .stride = run->prox ? STAMPED_STRIDE : 2,
                    .horizon = ol_max(SHORTEST_HORIZON, STEPS_PER_SWEEP * sweep)};
  ol_driver_of(run)->state.may_be_absent = lazy->box != NULL;
  ol_run_state(run, "entries", OL_FLOAT64, run->n * lazy->stride, &lazy->entries);
  ol_run_state(run, "travels", OL_FLOAT64, lazy->horizon + 1, &lazy->travels);
  ol_run_state(run, "pending_rows", OL_INT64, batch, &lazy->rows);
  ol_run_state(run, "pending_weights", OL_FLOAT64, batch * design->width, &lazy->weights);
  ol_run_state(run, "pending_changes", OL_FLOAT64, batch * design->width, &lazy->changes);
  ol_run_keep(run, "lazy_scales", OL_FLOAT64, 2, &lazy->now);
  ol_run_keep(run, "lazy_counts", OL_INT64, 2, &lazy->count);
  ol_driver_of(run)->state.may_be_absent = false;
}

static int64_t weight_count(const ol_lazy *lazy) {
  return lazy->design->columns * lazy->design->width;
}

void ol_lazy_load(ol_lazy *lazy, const double *x, const double *base) {
  for (int64_t i = 0; i < lazy->design->size; i++) {
    double *entry = lazy->entries + i * lazy->stride;
    entry[U] = x[i];
    entry[BASE] = base ? base[i] : 0;
    if (lazy->prox && i < weight_count(lazy)) {
      entry[AS_OF] = 0;
      entry[WEIGHT] = lazy->prox->weights ? lazy->prox->weights[i] : 0;
    }
  }
  lazy->now.scale = 1;
  lazy->count.steps = 0;
  lazy->count.pending = -1;
}

static double travel_of(const ol_lazy *lazy) { return lazy->travels[lazy->count.steps]; }

/* For a positive u that a base larger than its weight drives through 0: the step in which it
 * crosses may stop there, and the later ones carry it on. */
static double cross_zero(const ol_lazy *lazy, double u, double base, double weight, double as_of) {
  const double *travels = lazy->travels;
  double crossing = as_of + u / (base + weight);
  int64_t low = 0, high = lazy->count.steps;
  while (high - low > 1) {
    int64_t middle = (low + high) / 2;
    *(travels[middle] <= crossing ? &low : &high) = middle;
  }
  double before = u - (base + weight) * (travels[low] - as_of);
  double after = fmin(before - (base - weight) * (travels[high] - travels[low]), 0);
  return after - (base - weight) * (travel_of(lazy) - travels[high]);
}

/* An entry's u now, under L1. Steps add up to one long step, unless they carry it through 0. */
static inline double caught_up(const ol_lazy *lazy, const double *entry, double travel) {
  double u = entry[U], base = entry[BASE], weight = entry[WEIGHT], length = travel - entry[AS_OF];
  double moved = u - base * length, threshold = weight * length, size = fabs(u);
  /* One rare branch in place of two that cannot be foreseen. */
  double overshoot = size * threshold - u * moved, drive = u * base - size * weight;
  if (__builtin_expect((overshoot < drive ? overshoot : drive) > 0, 0)) {
    double side = copysign(1, u);
    return side * cross_zero(lazy, size, side * base, weight, entry[AS_OF]) + 0.0;
  }
  double held = moved < threshold ? moved : threshold;
  return moved - (held > -threshold ? held : -threshold);
}

static inline double held_in_box(const ol_lazy *lazy, const double *entry, double x) {
  int64_t i = (entry - lazy->entries) / STAMPED_STRIDE;
  double low = lazy->box->low[i], high = lazy->box->high[i];
  x = x < low ? low : x;
  return x > high ? high : x;
}

static inline double x_of(const ol_lazy *lazy, const double *entry, double travel) {
  double x = lazy->now.scale *
             (lazy->prox ? caught_up(lazy, entry, travel) : entry[U] - travel * entry[BASE]);
  return lazy->box ? held_in_box(lazy, entry, x) : x;
}

/* Brings every entry up to date, and multiplies x by `factor`. */
static void sweep(ol_lazy *lazy, double factor) {
  double travel = travel_of(lazy);
  for (int64_t i = 0; i < weight_count(lazy); i++) {
    double *entry = lazy->entries + i * lazy->stride;
    entry[U] = factor * x_of(lazy, entry, travel);
    if (lazy->prox)
      entry[AS_OF] = 0;
  }
  lazy->count.steps = 0;
}

/* Adds `by` times a row to the entries of one score, which lie `stride` doubles apart. */
static inline void add_row(const ol_sparse *a, int64_t row, pair by, double *entries,
                           int64_t stride) {
  const int32_t *column = a->column;
  const double *value = a->value;
#pragma GCC unroll 4
  for (int64_t at = a->start[row], end = a->start[row + 1]; at < end; at++)
    *(pair *)(entries + column[at] * stride) += value[at] * by;
}

static void settle_intercepts(ol_lazy *lazy) {
  int64_t width = lazy->design->width;
  for (int64_t c = 0; c < width; c++) {
    double *entry = lazy->entries + (weight_count(lazy) + c) * lazy->stride;
    double estimate = entry[BASE] + lazy->intercept_l2 * entry[U];
    for (int64_t k = 0; k < lazy->count.pending; k++) {
      estimate += lazy->weights[k * width + c];
      entry[BASE] += lazy->changes[k * width + c];
    }
    entry[U] -= lazy->now.lr * estimate;
    if (lazy->box)
      entry[U] = held_in_box(lazy, entry, entry[U]);
  }
}

/* Brings a row's entries up to date, and gives their product with it. */
static double stamped_score(ol_lazy *lazy, int64_t row, double *entries, int64_t stride,
                            double travel) {
  const ol_sparse *a = lazy->design->a->sparse;
  double sum = 0, scale = lazy->now.scale, unscale = lazy->box ? 1 / scale : 0;
  for (int64_t at = a->start[row], end = a->start[row + 1]; at < end; at++) {
    double *entry = entries + a->column[at] * stride, u = caught_up(lazy, entry, travel);
    entry[U] = lazy->box ? held_in_box(lazy, entry, scale * u) * unscale : u;
    entry[AS_OF] = travel;
    sum += a->value[at] * entry[U];
  }
  return sum;
}

/* The step just settled may have moved its rows' entries another way than the next ones will. So
 * may all entries, if its shrinking changed their signs. */
static void hold_turned_entries(ol_lazy *lazy, double shrink) {
  int64_t width = lazy->design->width;
  if (shrink < 0) {
    sweep(lazy, 1);
    lazy->now.scale = 1;
    return;
  }
  for (int64_t k = 0; k < lazy->count.pending; k++)
    for (int64_t c = 0; c < width; c++)
      stamped_score(lazy, lazy->rows[k], lazy->entries + c * lazy->stride, width * lazy->stride,
                    travel_of(lazy));
}

void ol_lazy_settle(ol_lazy *lazy) {
  if (lazy->count.pending < 0)
    return;
  const ol_sparse *a = lazy->design->a->sparse;
  int64_t width = lazy->design->width;
  double lr = lazy->now.lr, shrink = 1 - lr * lazy->l2, scale = lazy->now.scale * shrink;
  if (!(scale > LEAST_SCALE) || lazy->count.steps == lazy->horizon) {
    sweep(lazy, shrink);
    scale = 1;
  }
  double length = lr / scale, travel = travel_of(lazy) + length;
  /* The change of a base must not act on the travel that is behind it. */
  double behind = lazy->prox ? length : travel;
  for (int64_t k = 0; k < lazy->count.pending; k++)
    for (int64_t c = 0; c < width; c++) {
      double change = lazy->changes[k * width + c];
      pair by = {behind * change - length * lazy->weights[k * width + c], change};
      if (width * lazy->stride == 2)
        add_row(a, lazy->rows[k], by, lazy->entries, 2);
      else
        add_row(a, lazy->rows[k], by, lazy->entries + c * lazy->stride, width * lazy->stride);
    }
  if (lazy->design->intercept)
    settle_intercepts(lazy);
  lazy->travels[++lazy->count.steps] = travel;
  lazy->now.scale = lazy->prox ? scale / (1 + lr * lazy->prox->ridge) : scale;
  if (lazy->box)
    hold_turned_entries(lazy, shrink);
  lazy->count.pending = -1;
}

static inline double smooth_score(const ol_sparse *a, int64_t row, const double *entries,
                                  int64_t stride, double travel) {
  const int32_t *column = a->column;
  const double *value = a->value;
  int64_t at = a->start[row], end = a->start[row + 1];
  pair sums[4] = {{0}};
  for (; at + 4 <= end; at += 4)
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
      sums[i] += value[at + i] * *(const pair *)(entries + column[at + i] * stride);
  for (; at < end; at++)
    sums[0] += value[at] * *(const pair *)(entries + column[at] * stride);
  pair sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  return sum[U] - travel * sum[BASE];
}

void ol_lazy_scores(ol_lazy *lazy, const ol_rows *rows, double *z) {
  const ol_sparse *a = lazy->design->a->sparse;
  int64_t width = lazy->design->width, stride = width * lazy->stride;
  double travel = travel_of(lazy);
  for (int64_t k = 0; k < rows->count; k++)
    for (int64_t c = 0, row = ol_row_at(rows, k); c < width; c++) {
      double *entries = lazy->entries + c * lazy->stride;
      double score = lazy->prox    ? stamped_score(lazy, row, entries, stride, travel)
                     : stride == 2 ? smooth_score(a, row, entries, 2, travel)
                                   : smooth_score(a, row, entries, stride, travel);
      double intercept = lazy->design->intercept ? entries[a->columns * stride + U] : 0;
      *z++ = lazy->now.scale * score + intercept;
    }
}

void ol_lazy_step(ol_lazy *lazy, const ol_rows *rows, double lr) {
  for (int64_t k = 0; k < rows->count; k++)
    lazy->rows[k] = ol_row_at(rows, k);
  lazy->count.pending = rows->count;
  lazy->now.lr = lr;
}

void ol_lazy_read(const ol_lazy *lazy, double *x, double *estimate) {
  int64_t n = lazy->design->size, weights = weight_count(lazy);
  if (!ol_lazy_is_loaded(lazy))
    return;
  double travel = travel_of(lazy);
  for (int64_t i = 0; i < n; i++) {
    const double *entry = lazy->entries + i * lazy->stride;
    x[i] = i < weights ? x_of(lazy, entry, travel) : entry[U];
  }
  if (lazy->count.pending < 0)
    return;
  for (int64_t i = 0; i < n; i++)
    estimate[i] = lazy->entries[i * lazy->stride + BASE] +
                  (i < weights ? lazy->l2 : lazy->intercept_l2) * x[i];
  ol_design_add(lazy->design, &(ol_rows){.count = lazy->count.pending, .list = lazy->rows},
                lazy->weights, estimate);
  ol_axpy(n, -lazy->now.lr, estimate, x);
  ol_error never;
  if (lazy->prox)
    ol_prox_apply(lazy->prox, x, lazy->now.lr, &never);
}
