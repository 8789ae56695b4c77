#include "kernels/shifted_sum.h"

#include "kernels/typed/part.h"

typedef struct {
  const char *from; /* where the sum's first element would be */
  words positions;  /* of the next vector, within the run */
  int64_t bytes;
} cursor;

INLINE lanes next_sum(cursor *runs, int count, int64_t at) {
  lanes sum = -(lanes){0};
#pragma GCC unroll 6
  for (int k = 0; k < count; k++) {
    sum += load_part(runs[k].from + at, part_within(runs[k].positions, runs[k].bytes));
    runs[k].positions += VECTOR_BYTES;
  }
  return sum;
}

INLINE void add_some(const ol_shifted_runs *code, int count, const uintptr_t *base, int64_t size) {
  const int64_t item = sizeof(element), bytes = size * item, last = last_vector(bytes);
  void *out = ol_resolve(base, code->out);
  KEEP_AS_IS(out);
  cursor runs[OL_MOST_SHIFTED];
#pragma GCC unroll 6
  for (int k = 0; k < count; k++) {
    int64_t shift = code->runs[k].offset * item;
    runs[k] = (cursor){(const char *)ol_resolve(base, code->runs[k].from) - shift,
                       positions_from(-shift), code->runs[k].size * item};
    KEEP_AS_IS(runs[k].from);
  }
  for (int64_t at = 0; at != last; at += VECTOR_BYTES) {
    KEEP_AS_IS(at);
    write_at(out, at, NULL, next_sum(runs, count, at));
  }
  lane_part rest = first_bytes(bytes - last);
  write_at(out, last, &rest, next_sum(runs, count, last));
}

#define KERNEL(count)                                                                              \
  static void add_##count(const void *code, const uintptr_t *base, int64_t size) {                 \
    add_some(code, count, base, size);                                                             \
  }

KERNEL(1)
KERNEL(2)
KERNEL(3)
KERNEL(4)
KERNEL(5)
KERNEL(6)

static void add_strided(int64_t count, const void *from, void *to, int64_t step) {
  const element *term = from;
  element *sum = to;
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i++)
    sum[i * step] += term[i];
}

const ol_shifted_sum_table OL_VARIANT(ol_shifted_sum_kernels) = {
    {0, add_1, add_2, add_3, add_4, add_5, add_6}, add_strided};
