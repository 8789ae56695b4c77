#include "kernels/sort.h"

#include "core/memory.h"
#include "core/threads.h"
#include "kernels/sort_kernels.h"

enum { ELEMENTS_PER_WORKER = 1 << 13 };

uint8_t ol_words_first[256][8]; /* see typed/keys.h */

__attribute__((constructor)) static void list_words(void) {
  for (int set = 0; set < 256; set++)
    for (int word = 0, first = 0, other = __builtin_popcount((unsigned)set); word < 8; word++)
      ol_words_first[set][set >> word & 1 ? first++ : other++] = (uint8_t)word;
}

enum { MOST_PARTS = 256 };

/* The parts of one long line. */
typedef struct {
  const ol_sort_table *kernels;
  int count;
  ol_unsorted parts[MOST_PARTS];
} division;

static void divide_parts(void *context, int64_t first, int64_t last, int worker) {
  (void)worker;
  division *all = context;
  for (int64_t i = first; i < last; i++)
    all->parts[all->count + i] = all->kernels->divide(&all->parts[i]);
}

/* A share of the keys is the parts that begin in it. */
static void finish_parts(void *context, int64_t first, int64_t last, int worker) {
  (void)worker;
  const division *all = context;
  for (int64_t i = 0, start = 0; i < all->count; start += all->parts[i++].count)
    if (start >= first && start < last)
      all->kernels->finish(all->parts[i]);
}

static __attribute__((noinline)) void finish_shared(const ol_sort_table *kernels, int workers,
                                                    ol_unsorted whole) {
  enum { PARTS_PER_WORKER = 16 };
  division all = {kernels, 1, {whole}};
  for (; all.count < ol_min(PARTS_PER_WORKER * (int64_t)workers, MOST_PARTS); all.count *= 2)
    ol_parallel((int)ol_min(workers, all.count), all.count, divide_parts, &all);
  ol_parallel(workers, whole.count, finish_parts, &all);
}

static void sort_keys(ol_dtype dtype, int64_t lines, int64_t length, void *keys, void *out) {
  const ol_sort_table *kernels = ol_sort_kernels(dtype);
  int workers = lines == 1 ? ol_workers_for(length, ELEMENTS_PER_WORKER) : 1;
  if (workers == 1)
    kernels->finish_lines(lines, length, keys, out);
  else
    finish_shared(kernels, workers, ol_all_unsorted(length, keys, out, ol_dtype_size(dtype)));
}

/* Lines go through each worker's room a block at a time. */
typedef struct job {
  void (*do_block)(const struct job *work, int64_t first, int64_t count, char *room);
  ol_dtype dtype;
  const char *in;
  char *out, *room;
  ol_window from, to; /* simplified, after the dimension was moved to the back */
  int64_t size, length, block, room_bytes;
  int64_t stride; /* of `out`, along the dimension */
} job;

static bool is_run(const ol_window *window) {
  return window->shape.rank == 1 && window->stride[0] == 1;
}

static void read_keys(const job *work, int64_t first, int64_t count, void *keys) {
  size_t item_size = ol_dtype_size(work->dtype);
  const void *elements = keys;
  if (is_run(&work->from))
    elements = work->in + (work->from.offset + first) * (int64_t)item_size;
  else
    ol_window_read(&work->from, item_size, work->in, first, count, keys);
  ol_sort_kernels(work->dtype)->encode(count, elements, keys);
}

static void sort_block(const job *work, int64_t first, int64_t count, char *room) {
  int64_t item_size = (int64_t)ol_dtype_size(work->dtype);
  char *sorted = is_run(&work->to) ? work->out + first * item_size : room + count * item_size;
  read_keys(work, first, count, room);
  sort_keys(work->dtype, count / work->length, work->length, room, sorted);
  if (!is_run(&work->to))
    ol_window_write(&work->to, (size_t)item_size, work->out, first, count, sorted);
}

/* A ranking sorts words that hold a position in their low bits, and as much of its key as fits. */
typedef struct {
  ol_dtype dtype;
  const void *keys; /* of one line */
  int position_bits;
} ranking;

/* Sorts positions whose keys agree in their first `known` bits. */
static void rank(const ranking *line, int known, int64_t count, uint64_t *positions,
                 uint64_t *words) {
  const uint64_t sign = (uint64_t)1 << 63, of_position = ((uint64_t)1 << line->position_bits) - 1;
  for (int64_t i = 0; i < count; i++) {
    uint64_t at = positions[i];
    uint64_t key = line->dtype == OL_FLOAT32 ? (uint64_t)((const uint32_t *)line->keys)[at] << 32
                                             : ((const uint64_t *)line->keys)[at];
    words[i] = (((key ^ sign) << known ^ sign) & ~of_position) | at;
  }
  sort_keys(OL_INT64, 1, count, words, positions);
  known += 64 - line->position_bits;
  bool settled = known >= 8 * (int)ol_dtype_size(line->dtype);
  for (int64_t first = 0, last; first < count; first = last) {
    uint64_t leader = positions[first] | of_position;
    for (last = first; last < count && (positions[last] | of_position) == leader; last++)
      positions[last] &= of_position;
    if (!settled && last - first > 1)
      rank(line, known, last - first, positions + first, words);
  }
}

static void rank_block(const job *work, int64_t first, int64_t count, char *room) {
  int64_t length = work->length, item_size = (int64_t)ol_dtype_size(work->dtype);
  uint64_t *positions = (uint64_t *)room, *words = positions + length;
  char *keys = (char *)(words + length);
  read_keys(work, first, count, keys);
  for (int64_t done = 0; done < count; done += length) {
    ranking line = {work->dtype, keys + done * item_size, 64 - __builtin_clzll((uint64_t)length)};
    for (int64_t i = 0; i < length; i++)
      positions[i] = (uint64_t)i;
    rank(&line, 0, length, positions, words);
    int64_t start = ol_window_locate(&work->to, first + done), *out = (int64_t *)work->out + start;
    for (int64_t i = 0; i < length; i++)
      out[i * work->stride] = start + (int64_t)positions[i] * work->stride + 1;
  }
}

static void do_blocks(void *context, int64_t first, int64_t last, int worker) {
  const job *work = context;
  for (int64_t at = first * work->block; at < last * work->block; at += work->block)
    work->do_block(work, at, ol_min(work->block, work->size - at),
                   work->room + worker * work->room_bytes);
}

static void move_to_back(ol_window *window, int dim) {
  for (; dim + 1 < window->shape.rank; dim++)
    ol_window_swap(window, dim, dim + 1);
  ol_window_simplify(window);
}

static ol_status run(bool ranks, const ol_elements *in, int dim, void *out, void **room,
                     ol_error *err) {
  enum { BLOCK = 2048 };
  const ol_shape *shape = &in->window->shape;
  job work = {ranks ? rank_block : sort_block,
              in->dtype,
              in->base,
              out,
              .from = *in->window,
              .to = ol_window_dense(shape, 0),
              .size = ol_shape_size(shape),
              .length = shape->dim[dim]};
  if (work.size == 0)
    return OL_OK;
  work.stride = work.to.stride[dim];
  move_to_back(&work.from, dim);
  move_to_back(&work.to, dim);
  work.block = work.size <= BLOCK ? work.size : ol_max(BLOCK / work.length, 1) * work.length;
  int64_t blocks = ol_ceil_div(work.size, work.block);
  int64_t workers = ol_min(ol_workers_for(work.size, ELEMENTS_PER_WORKER), blocks);
  int64_t bytes = work.block * (int64_t)ol_dtype_size(in->dtype);
  bytes += ranks ? 2 * work.length * (int64_t)sizeof(uint64_t) : is_run(&work.to) ? 0 : bytes;
  work.room_bytes = ol_ceil_div(bytes, OL_ALIGNMENT) * OL_ALIGNMENT;
  OL_TRY(ol_reserve(room, workers * work.room_bytes, 1, err));
  work.room = *room;
  ol_parallel((int)workers, blocks, do_blocks, &work);
  return OL_OK;
}

ol_status ol_sort_along(const ol_elements *in, int dim, void *out, void **room, ol_error *err) {
  return run(false, in, dim, out, room, err);
}

ol_status ol_rank_along(const ol_elements *in, int dim, int64_t *out, void **room, ol_error *err) {
  return run(true, in, dim, out, room, err);
}
