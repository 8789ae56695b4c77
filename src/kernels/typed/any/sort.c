/* A quicksort on vectors, down to runs that a bitonic network sorts in registers. */
#include "kernels/sort_kernels.h"
#include "kernels/typed/keys.h"

enum { MOST_VECTORS = 16, LONGEST_BY_NETWORK = MOST_VECTORS * WIDTH, AHEAD = 8 };

#define UNROLLED _Pragma("GCC unroll 16")

#ifdef OL_FOR_INT64
INLINE keys encoded(keys bits) { return bits; }
INLINE keys decoded(keys value) { return value; }
#else
/* With the other bits of negative floats flipped, their order as integers is right, but for the
 * NaNs with a sign. Those come first, and a subtraction wraps them round to the end. */
static const key SIGNED_NANS = ((key)1 << (KEY_BITS == 32 ? 23 : 52)) - 1;
INLINE keys flipped(keys bits) { return bits ^ (bits >> (KEY_BITS - 1) & LARGEST_KEY); }
INLINE keys encoded(keys bits) { return flipped(bits) - SIGNED_NANS; }
INLINE keys decoded(keys value) { return flipped(value + SIGNED_NANS); }
#endif

INLINE void recode(keys code(keys), int64_t count, const key *from, key *to) {
  int64_t done = 0;
  for (; done + WIDTH <= count; done += WIDTH)
    store_keys(to + done, code(load_keys(from + done)));
  if (done < count)
    store_some(to + done, code(load_some(from + done, (int)(count - done))), (int)(count - done));
}

static void encode(int64_t count, const void *elements, void *to) {
  recode(encoded, count, elements, to);
}

/* Orders each two places whose numbers differ in just the bits `apart`, of which `top` is the
 * highest. Place lane * vectors + i is that lane of v[i], so most stages stay within lanes. */
INLINE void compare_places(keys *v, int vectors, int apart, int top) {
  keys upper = (key_numbers() & top / vectors) != 0, across = key_numbers() ^ apart / vectors;
  UNROLLED for (int i = 0; i < vectors; i++) {
    int j = i ^ apart % vectors;
    keys a = v[i], b = v[j];
    if (i < j && top < vectors) {
      v[i] = lesser(a, b);
      v[j] = greater(a, b);
    } else if (i <= j) {
      keys facing_a = SHUFFLE(b, b, across), facing_b = SHUFFLE(a, a, across);
      v[i] = choose(upper, greater(a, facing_a), lesser(a, facing_a));
      v[j] = choose(upper, greater(b, facing_b), lesser(b, facing_b));
    }
  }
}

/* Each perfect shuffle moves one bit of a place's number from its vector's to its lane's. */
INLINE void interleave(keys *v, int vectors) {
  keys alternate = (key_numbers() >> 1) + (key_numbers() & 1) * WIDTH, mixed[MOST_VECTORS];
  UNROLLED for (int i = 0; i < vectors; i++) {
    mixed[i] = SHUFFLE(v[i / 2], v[(vectors + i) / 2], alternate + i % 2 * WIDTH / 2);
  }
  UNROLLED for (int i = 0; i < vectors; i++) { v[i] = mixed[i]; }
}

/* `vectors` is a constant power of two, and over half of them are needed. */
INLINE void sort_in_registers(int vectors, int count, const key *from, key *to) {
  keys v[MOST_VECTORS];
  UNROLLED for (int i = 0; i < vectors; i++) {
    v[i] = i < vectors / 2 ? load_keys(from + (ptrdiff_t)i * WIDTH)
                           : load_some(from + (ptrdiff_t)i * WIDTH, count - i * WIDTH);
  }
  UNROLLED for (int merge = 0; merge < __builtin_ctz((unsigned)vectors * WIDTH); merge++) {
    UNROLLED for (int bit = 7; bit >= 0; bit--) {
      if (bit <= merge)
        compare_places(v, vectors, bit == merge ? (2 << bit) - 1 : 1 << bit, 1 << bit);
    }
  }
  UNROLLED for (int round = 0; round < __builtin_ctz((unsigned)vectors) * (WIDTH > 1); round++) {
    interleave(v, vectors);
  }
  UNROLLED for (int i = 0; i < vectors; i++) {
    if (i < vectors / 2)
      store_keys(to + (ptrdiff_t)i * WIDTH, decoded(v[i]));
    else
      store_some(to + (ptrdiff_t)i * WIDTH, decoded(v[i]), count - i * WIDTH);
  }
}

static __attribute__((noinline)) void sort_short(int count, const key *from, key *to) {
  if (count > 8 * WIDTH)
    sort_in_registers(16, count, from, to);
  else if (count > 4 * WIDTH)
    sort_in_registers(8, count, from, to);
  else if (count > 2 * WIDTH)
    sort_in_registers(4, count, from, to);
  else if (count > WIDTH)
    sort_in_registers(2, count, from, to);
  else
    sort_in_registers(1, count, from, to);
}

INLINE key median(key a, key b, key c) {
  key low = a < b ? a : b, high = a < b ? b : a, raised = c < low ? low : c;
  return raised < high ? raised : high;
}

/* A median of medians, of 3 ^ `levels` keys that are spread over the run. */
static key typical_key(int levels, int64_t count, const key *from) {
  int64_t third = count / 3;
  if (levels == 1)
    return median(from[third / 2], from[count / 2], from[count - 1 - third / 2]);
  return median(typical_key(levels - 1, third, from), typical_key(levels - 1, third, from + third),
                typical_key(levels - 1, third, from + 2 * third));
}

/* Keys in an order that defeats the sampling are divided at the middle of their bounds, which
 * meet after as many divisions as a key has bits. */
INLINE key pivot_of(const ol_unsorted *part) {
  enum { DEEPEST_BY_SAMPLES = 48, LONG = 4096 };
  key pivot = part->depth > DEEPEST_BY_SAMPLES
                  ? (key)((part->low >> 1) + (part->high >> 1) + 1)
                  : typical_key(part->count < LONG ? 2 : 4, part->count, part->keys);
  return pivot == part->low ? pivot + 1 : pivot; /* which parts the least key's copies off */
}

INLINE bool needs_dividing(const ol_unsorted *part) {
  return part->count > LONGEST_BY_NETWORK && part->low < part->high;
}

/* The loads come first, since one may have to wait for the address of each earlier store. */
INLINE void divide_vectors(int vectors, const key *from, key pivot, key **low, key **high) {
  keys v[AHEAD];
  UNROLLED for (int i = 0; i < vectors; i++) { v[i] = load_keys(from + (ptrdiff_t)i * WIDTH); }
  UNROLLED for (int i = 0; i < vectors; i++) {
    int64_t below = divide_keys(v[i], (keys){0} + pivot, *low, *high);
    *low += below;
    *high += below - WIDTH;
  }
}

INLINE ol_unsorted divide_long(ol_unsorted *part) {
  key pivot = pivot_of(part), *from = part->keys, *to = part->spare;
  key *low = to, *high = to + part->count;
  int64_t done = 0;
  for (; done < part->count % WIDTH; done++) {
    key value = from[done];
    *low = high[-1] = value;
    low += value < pivot;
    high -= value >= pivot;
  }
  for (; done + AHEAD * (int64_t)WIDTH <= part->count; done += AHEAD * (int64_t)WIDTH)
    divide_vectors(AHEAD, from + done, pivot, &low, &high);
  for (; done + 2L * WIDTH <= part->count; done += 2L * WIDTH)
    divide_vectors(2, from + done, pivot, &low, &high);
  if (done < part->count)
    divide_vectors(1, from + done, pivot, &low, &high);
  int64_t count = low - to;
  ol_unsorted upper = {part->count - count,      low,   from + count,
                       (key *)part->out + count, pivot, part->high,
                       part->depth + 1};
  *part = (ol_unsorted){count, to, from, part->out, part->low, pivot - 1, upper.depth};
  return upper;
}

static ol_unsorted divide(ol_unsorted *part) {
  return needs_dividing(part) ? divide_long(part) : (ol_unsorted){0};
}

static void finish(ol_unsorted part) {
  while (needs_dividing(&part))
    finish(divide_long(&part));
  if (part.count > LONGEST_BY_NETWORK)
    recode(decoded, part.count, part.keys, part.out);
  else if (part.count > 0)
    sort_short((int)part.count, part.keys, part.out);
}

static void finish_lines(int64_t lines, int64_t length, void *all_keys, void *out) {
  key *from = all_keys, *to = out;
  for (; lines > 0; lines--, from += length, to += length)
    if (length > LONGEST_BY_NETWORK)
      finish(ol_all_unsorted(length, from, to, sizeof(key)));
    else
      sort_short((int)length, from, to);
}

const ol_sort_table OL_VARIANT(ol_sort_kernels) = {encode, divide, finish, finish_lines};
