#include "kernels/rng.h"

#include "core/memory.h"
#include "core/threads.h"
#include "kernels/rng_kernels.h"

#include <Random123/philox.h>
#include <math.h>

/* The counter's last word keeps the uses of one key apart. */
typedef enum { FOR_DRAWS, FOR_SPLITS, FOR_RETRIES } counter_use;

static inline philox4x64_ctr_t block_at(const ol_rng *rng, uint64_t index, counter_use use) {
  philox4x64_ctr_t counter = {{index, 0, 0, use}};
  philox4x64_key_t key = {{rng->key[0], rng->key[1]}};
  return philox4x64(counter, key);
}

static ol_rng derive(const ol_rng *rng, uint64_t index, counter_use use) {
  philox4x64_ctr_t block = block_at(rng, index, use);
  return (ol_rng){.key = {block.v[0], block.v[1]}};
}

ol_rng ol_rng_seeded(uint64_t seed) { return (ol_rng){.key = {seed, 0}}; }

ol_rng ol_rng_split(const ol_rng *rng, uint64_t index) { return derive(rng, index, FOR_SPLITS); }

/* A rejected draw goes on in a stream of its own, so that it still takes one word of `rng`, which
 * is the word just before `position`. */
static ol_rng retries(const ol_rng *rng, uint64_t position) {
  return derive(rng, position, FOR_RETRIES);
}

void ol_rng_refill(ol_rng *rng) {
  philox4x64_ctr_t block = block_at(rng, rng->position / 4, FOR_DRAWS);
  for (int i = 0; i < 4; i++)
    rng->block[i] = block.v[i];
}

/* Moves on as `draws` draws would. */
static void skip(ol_rng *rng, uint64_t draws) {
  rng->position += draws;
  ol_rng_refill(rng);
}

__attribute__((noinline)) static uint64_t unbiased_word(const ol_rng *rng, uint64_t position,
                                                        uint64_t word, uint64_t bound) {
  uint64_t biased = -bound % bound;
  ol_rng more = retries(rng, position);
  while (word * bound < biased)
    word = ol_rng_bits(&more);
  return word;
}

static inline uint64_t below(const ol_rng *rng, uint64_t position, uint64_t word, uint64_t bound) {
  if (word * bound < bound)
    word = unbiased_word(rng, position, word, bound);
  return (uint64_t)((__uint128_t)word * bound >> 64);
}

uint64_t ol_rng_below(ol_rng *rng, uint64_t bound) {
  uint64_t word = ol_rng_bits(rng);
  return below(rng, rng->position, word, bound);
}

/* The ziggurat of Marsaglia and Tsang (2000): layers of equal area under exp(-x^2 / 2). Layer i is
 * edge[i] wide and reaches from height[i] to height[i + 1]; layer 0 holds the tail too. */
enum { LAYERS = 256 };
static const double TAIL_START = 3.6541528853610088;
static double edge[LAYERS + 1], height[LAYERS + 1];

static double bell(double x) { return exp(-0.5 * x * x); }

__attribute__((constructor)) static void build_layers(void) {
  double area = TAIL_START * bell(TAIL_START) + sqrt(M_PI / 2) * erfc(TAIL_START / M_SQRT2);
  edge[1] = TAIL_START;
  height[1] = bell(TAIL_START);
  edge[0] = area / height[1];
  for (int i = 2; i < LAYERS; i++) {
    height[i] = height[i - 1] + area / edge[i - 1];
    edge[i] = sqrt(-2 * log(height[i]));
  }
  height[LAYERS] = 1;
}

/* The low 8 bits pick the layer, and the high 54 a signed place in it. */
static inline double place_in_layer(uint64_t word) {
  return (double)((int64_t)word >> 10) * 0x1p-53 * edge[word % LAYERS];
}

static inline bool under_next_layer(uint64_t word, double x) {
  return fabs(x) < edge[word % LAYERS + 1];
}

static double normal_tail(ol_rng *rng) {
  double beyond, level;
  do {
    beyond = -log1p(-ol_rng_uniform(rng)) / TAIL_START;
    level = -log1p(-ol_rng_uniform(rng));
  } while (2 * level <= beyond * beyond);
  return TAIL_START + beyond;
}

__attribute__((noinline)) static double normal_at_rim(const ol_rng *rng, uint64_t position,
                                                      uint64_t word) {
  ol_rng more = retries(rng, position);
  for (;; word = ol_rng_bits(&more)) {
    uint64_t layer = word % LAYERS;
    double x = place_in_layer(word);
    if (under_next_layer(word, x))
      return x;
    if (layer == 0)
      return copysign(normal_tail(&more), x);
    if (height[layer] + ol_rng_uniform(&more) * (height[layer + 1] - height[layer]) < bell(x))
      return x;
  }
}

static inline double normal(const ol_rng *rng, uint64_t position, uint64_t word) {
  double x = place_in_layer(word);
  return under_next_layer(word, x) ? x : normal_at_rim(rng, position, word);
}

double ol_rng_normal(ol_rng *rng) {
  uint64_t word = ol_rng_bits(rng);
  return normal(rng, rng->position, word);
}

enum { BATCH = 512 };

/* Draws up to BATCH words into `room`, of BATCH + OL_WORDS_AT_ONCE, and gives the first. */
static const uint64_t *draw_words(ol_rng *rng, int64_t count, uint64_t *room) {
  if (count < OL_WORDS_AT_ONCE / 2) {
    for (int64_t i = 0; i < count; i++)
      room[i] = ol_rng_bits(rng);
    return room;
  }
  int64_t used = (int64_t)(rng->position % 4), last = used + count - 1;
  ol_rng_kernels()->words(rng->key, rng->position / 4,
                          (last / OL_WORDS_AT_ONCE + 1) * OL_WORDS_AT_ONCE, room);
  for (int i = 0; i < 4; i++)
    rng->block[i] = room[last / 4 * 4 + i];
  rng->position += (uint64_t)count;
  return room + used;
}

typedef enum { UNIFORM, UNIFORM_FLOAT, NORMAL, NORMAL_FLOAT, INTEGER } draw_kind;

typedef struct {
  draw_kind kind;
  void *to;
  uint64_t low, bound; /* a bound of 0 stands for 2^64 */
  ol_rng *rng;
} fill_job;

static void draw_batch(const fill_job *job, ol_rng *rng, int64_t first, int64_t count) {
  _Alignas(OL_ALIGNMENT) uint64_t room[BATCH + OL_WORDS_AT_ONCE];
  uint64_t position = rng->position, low = job->low, bound = job->bound;
  const uint64_t *words = draw_words(rng, count, room);
  switch (job->kind) {
  case UNIFORM:
    ol_rng_kernels()->doubles(count, words, (double *)job->to + first);
    break;
  case UNIFORM_FLOAT:
    ol_rng_kernels()->floats(count, words, (float *)job->to + first);
    break;
  case NORMAL:
    for (double *to = (double *)job->to + first; count > 0; count--)
      *to++ = normal(rng, ++position, *words++);
    break;
  case NORMAL_FLOAT:
    for (float *to = (float *)job->to + first; count > 0; count--)
      *to++ = (float)normal(rng, ++position, *words++);
    break;
  case INTEGER:
    for (uint64_t *to = (uint64_t *)job->to + first; count > 0; count--, words++)
      *to++ = low + (bound ? below(rng, ++position, *words, bound) : *words);
    break;
  }
}

static void draw_range(const fill_job *job, ol_rng *rng, int64_t first, int64_t last) {
  for (; first < last; first += BATCH)
    draw_batch(job, rng, first, ol_min(BATCH, last - first));
}

static void draw_share(void *context, int64_t first, int64_t last, int worker) {
  (void)worker;
  const fill_job *job = context;
  ol_rng own = *job->rng;
  skip(&own, (uint64_t)first);
  draw_range(job, &own, first, last);
}

static void fill(ol_rng *rng, int64_t count, fill_job job) {
  int workers = ol_workers_for(count, 1 << 14);
  if (workers == 1) {
    draw_range(&job, rng, 0, count);
    return;
  }
  job.rng = rng;
  ol_parallel(workers, count, draw_share, &job);
  skip(rng, (uint64_t)count);
}

void ol_rng_fill_uniform(ol_rng *rng, int64_t count, double *to) {
  fill(rng, count, (fill_job){.kind = UNIFORM, .to = to});
}

void ol_rng_fill_normal(ol_rng *rng, int64_t count, double *to) {
  fill(rng, count, (fill_job){.kind = NORMAL, .to = to});
}

void ol_rng_fill_uniform_float(ol_rng *rng, int64_t count, float *to) {
  fill(rng, count, (fill_job){.kind = UNIFORM_FLOAT, .to = to});
}

void ol_rng_fill_normal_float(ol_rng *rng, int64_t count, float *to) {
  fill(rng, count, (fill_job){.kind = NORMAL_FLOAT, .to = to});
}

void ol_rng_fill_integers(ol_rng *rng, int64_t low, int64_t high, int64_t count, int64_t *to) {
  uint64_t bound = (uint64_t)high - (uint64_t)low + 1;
  fill(rng, count, (fill_job){.kind = INTEGER, .to = to, .low = (uint64_t)low, .bound = bound});
}

void ol_rng_shuffle(ol_rng *rng, int64_t count, int64_t *items) {
  _Alignas(OL_ALIGNMENT) uint64_t room[BATCH + OL_WORDS_AT_ONCE];
  for (int64_t i = count - 1; i > 0;) {
    uint64_t position = rng->position;
    int64_t batch = ol_min(i, BATCH);
    for (const uint64_t *word = draw_words(rng, batch, room); batch > 0; batch--, i--) {
      uint64_t other = below(rng, ++position, *word++, (uint64_t)i + 1);
      int64_t item = items[i];
      items[i] = items[other];
      items[other] = item;
    }
  }
}

void ol_rng_permutation(ol_rng *rng, int64_t first, int64_t count, int64_t *to) {
  for (int64_t i = 0; i < count; i++)
    to[i] = first + i;
  ol_rng_shuffle(rng, count, to);
}
