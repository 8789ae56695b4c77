#include "kernels/prox_kernels.h"
#include "kernels/typed/variant.h"

/* Each pass is a function of entry i and its step, which gives that entry's share of the totals. */
#define ENTRY(name)                                                                                \
  __attribute__((always_inline)) static inline ol_prox_totals name##_entry(                        \
      const ol_prox_job *job, int64_t i, __attribute__((unused)) double step)

static const ol_prox_totals nothing = {0};

static inline double clamped(double value, double low, double high) {
  double raised = value < low ? low : value;
  return raised > high ? high : raised;
}

/* Both sides of each choice are computed first, so that it needs no branch. */
static inline double either(bool condition, double then, double otherwise) {
  return condition ? then : otherwise;
}

ENTRY(threshold) {
  double x = job->x[i], reach = step * job->weights[i];
  job->out[i] = (x - clamped(x, -reach, reach)) * (1 / (1 + step * job->ridge));
  return nothing;
}

/* The two mappings have forms in which a gradient far smaller than x is not rounded away. */
ENTRY(l1_mapping) {
  double x = job->x[i], g = job->g[i], weight = job->weights[i], to_zero = x * (1 / step);
  double free =
      (g + copysign(weight, to_zero - g) + job->ridge * x) * (1 / (1 + step * job->ridge));
  job->out[i] = either(fabs(to_zero - g) <= weight, to_zero, free);
  return nothing;
}

ENTRY(box_mapping) {
  double x = job->x[i], rate = 1 / step;
  job->out[i] = clamped(job->g[i], (x - job->high[i]) * rate, (x - job->low[i]) * rate);
  return nothing;
}

ENTRY(l1_value) { return (ol_prox_totals){.first = job->weights[i] * fabs(job->x[i])}; }

ENTRY(clamp) {
  job->out[i] = clamped(job->x[i], job->low[i], job->high[i]);
  return nothing;
}

/* `move`, or 0 if it would leave the box at once. */
static inline double allowed(const ol_prox_job *job, int64_t i, double move) {
  double x = job->x[i];
  return clamped(move, either(x <= job->low[i], 0, -INFINITY),
                 either(x >= job->high[i], 0, INFINITY));
}

ENTRY(free_g) {
  job->out[i] = -allowed(job, i, -job->g[i]);
  return nothing;
}

ENTRY(free_move) {
  double g = job->g[i];
  double move = job->out[i] =
      either(allowed(job, i, -g) == -g, allowed(job, i, job->direction[i]), 0);
  return (ol_prox_totals){.first = move * g};
}

ENTRY(bends) {
  double move = allowed(job, i, job->direction[i]);
  return (ol_prox_totals){move * job->g[i], (job->x[i] - job->x_before[i]) * job->g_before[i],
                          either(move == job->direction[i], 0, 1)};
}

ENTRY(free_change) {
  double x = job->x[i], room = fabs(allowed(job, i, -1)) * allowed(job, i, 1);
  job->out[i] = either(room + fabs(x - job->x_before[i]) == 0, job->g[i], job->g_before[i]);
  return nothing;
}

/* An infinite top is level with itself. */
static inline double height_at(const ol_prox_job *job, int64_t i) {
  double x = job->x[i], value = x < 0 ? (job->sizes ? -1 : 1) * x : x;
  return either(value == job->top, 0, value - job->top);
}

ENTRY(top) { return (ol_prox_totals){.first = height_at(job, i), .largest = height_at(job, i)}; }

ENTRY(above) {
  double height = height_at(job, i), level = job->level * step;
  return (ol_prox_totals){either(height > level, height, 0), either(height > level, step, 0), 0};
}

ENTRY(cut) {
  double left = clamped(height_at(job, i) - job->level * step, 0, INFINITY);
  job->out[i] = either(job->x[i] < 0, job->sizes ? -1 : 1, 1) * left + 0;
  return (ol_prox_totals){.first = left};
}

ENTRY(shrunk_norm) {
  double shrink = 1 / (1 + job->level * step), u = job->scale * job->x[i] * shrink;
  return (ol_prox_totals){u * u, u * u * shrink * step, 0};
}

ENTRY(shrink) {
  job->out[i] = job->x[i] / (1 + job->level * step);
  return nothing;
}

#define PRAGMA(text) _Pragma(#text)

#define MAP(name, step)                                                                            \
  PRAGMA(omp simd)                                                                                 \
  for (int64_t i = begin; i < end; i++)                                                            \
    name##_entry(job, i, step);

#define REDUCE(name, step)                                                                         \
  PRAGMA(omp simd reduction(+ : first, second) reduction(max : largest))                           \
  for (int64_t i = begin; i < end; i++) {                                                          \
    ol_prox_totals share = name##_entry(job, i, step);                                             \
    first += share.first;                                                                          \
    second += share.second;                                                                        \
    largest = share.largest > largest ? share.largest : largest;                                   \
  }

#define PASS(name, LOOP)                                                                           \
  static ol_prox_totals name(const ol_prox_job *given, int64_t begin, int64_t end) {               \
    const ol_prox_job own = *given, *job = &own; /* which no store can change */                   \
    double first = 0, second = 0, largest = -INFINITY;                                             \
    if (job->steps) {                                                                              \
      LOOP(name, job->steps[i])                                                                    \
    } else {                                                                                       \
      LOOP(name, job->step)                                                                        \
    }                                                                                              \
    return (ol_prox_totals){first, second, largest};                                               \
  }

PASS(threshold, MAP)
PASS(l1_mapping, MAP)
PASS(l1_value, REDUCE)
PASS(clamp, MAP)
PASS(box_mapping, MAP)
PASS(free_g, MAP)
PASS(free_move, REDUCE)
PASS(bends, REDUCE)
PASS(free_change, MAP)
PASS(top, REDUCE)
PASS(above, REDUCE)
PASS(cut, REDUCE)
PASS(shrunk_norm, REDUCE)
PASS(shrink, MAP)

const ol_prox_table OL_VARIANT(ol_prox_kernels) = {{
    [OL_PASS_THRESHOLD] = threshold,
    [OL_PASS_L1_MAPPING] = l1_mapping,
    [OL_PASS_L1_VALUE] = l1_value,
    [OL_PASS_CLAMP] = clamp,
    [OL_PASS_BOX_MAPPING] = box_mapping,
    [OL_PASS_FREE_G] = free_g,
    [OL_PASS_FREE_MOVE] = free_move,
    [OL_PASS_BENDS] = bends,
    [OL_PASS_FREE_CHANGE] = free_change,
    [OL_PASS_TOP] = top,
    [OL_PASS_ABOVE] = above,
    [OL_PASS_CUT] = cut,
    [OL_PASS_SHRUNK_NORM] = shrunk_norm,
    [OL_PASS_SHRINK] = shrink,
}};
