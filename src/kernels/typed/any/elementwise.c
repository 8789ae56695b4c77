#include "kernels/elementwise.h"

#include "kernels/gamma.h"
#include "kernels/typed/lanes.h"
#include "kernels/typed/vector_math.h"

#if defined __FMA__ && !defined OL_FOR_INT64
#include "kernels/typed/power.h"
#define KERNEL_OF(id) OL_##id == OL_POW ? powers : kernel_##id
#else
#define KERNEL_OF(id) kernel_##id
#endif

#ifdef OL_FOR_INT64
INLINE element magnitude(element a) { return a < 0 ? -a : a; }
INLINE element rounded_down(element a) { return a; }
#define IF_REAL(...)
#else
INLINE element magnitude(element a) { return fabs(a); }
INLINE element rounded_down(element a) { return floor(a); }

/* Lua's `%`: the result has the sign of `b`. */
INLINE element floored_remainder(element a, element b) {
#ifdef __FMA__
  /* The same bits, several times sooner, while the quotient is a whole number or one off. */
  element quotient = floor(a / b);
  if (fabs(quotient) < (sizeof a == 4 ? 0x1p23F : 0x1p52F) && fabs(b) < INFINITY) {
    element left = fma(-quotient, b, a);
    return left == 0 ? copysign(left, a) : (left < 0) == (b < 0) ? left : fma(1 - quotient, b, a);
  }
#endif
  element rest = fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

INLINE element sigmoid(element a) {
  element small = exp(-fabs(a));
  return (a < 0 ? small : 1) / (1 + small);
}
#define IF_REAL(...) __VA_ARGS__
#endif
#define IF_EXACT(...) __VA_ARGS__
#define IF_LIBM IF_REAL

/* The math library's scalar and vector forms round differently, so only one is ever used. */
enum { ALONE_IF_EXACT = true, ALONE_IF_REAL = true, ALONE_IF_LIBM = VECTOR_BYTES == 16 };

typedef element formula(element a, element b, element c);

typedef struct {
  const element *next;
  int64_t step;
} stream;

INLINE stream open_stream(const element *operand, bool uniform, element *repeated) {
  if (!uniform)
    return (stream){operand, LANES};
  element value = *operand;
#pragma omp simd
  for (int i = 0; i < LANES; i++)
    repeated[i] = value;
  return (stream){repeated, 0};
}

INLINE void one_vector(formula *f, element *out, const element *a, const element *b,
                       const element *c) {
#pragma omp simd
  for (int i = 0; i < LANES; i++)
    out[i] = f(a[i], b[i], c[i]);
}

/* Spare lanes repeat the first element, which keeps the math library off its slow paths. */
INLINE const element *padded(const element *operand, int64_t count, element *room) {
  element first = *operand;
#pragma omp simd
  for (int64_t i = 0; i < LANES; i++)
    room[i] = i < count ? operand[i] : first;
  return room;
}

INLINE void sweep(formula *f, int operands, int64_t count, element *out, const element *first,
                  const element *second, const element *third, unsigned uniform,
                  bool room_to_spare) {
  _Alignas(VECTOR_BYTES) element room_a[LANES], room_b[LANES], room_c[LANES];
  stream a = open_stream(first, uniform & 1, room_a);
  stream b = operands > 1 ? open_stream(second, uniform & 2, room_b) : a;
  stream c = operands > 2 ? open_stream(third, uniform & 4, room_c) : a;
  for (; count >= LANES; count -= LANES, out += LANES) {
    one_vector(f, out, a.next, b.next, c.next);
    a.next += a.step;
    b.next += b.step;
    c.next += c.step;
  }
  if (count == 0)
    return;
  _Alignas(VECTOR_BYTES) element last_a[LANES], last_b[LANES], last_c[LANES], last[LANES];
  one_vector(f, last, padded(a.next, count, last_a), padded(b.next, count, last_b),
             padded(c.next, count, last_c));
  if (room_to_spare) {
#pragma omp simd
    for (int i = 0; i < LANES; i++)
      out[i] = last[i];
    return;
  }
#pragma omp simd
  for (int64_t i = 0; i < LANES; i++)
    if (i < count)
      out[i] = last[i];
}

/* For a cheap formula and a constant `uniform`. It needs no stack, which counts for short arrays.
 */
INLINE void lean_sweep(formula *f, int operands, unsigned uniform, int64_t count, element *out,
                       const element *a, const element *b, const element *c, bool room_to_spare) {
  const element a0 = *a, b0 = operands > 1 ? *b : 0, c0 = operands > 2 ? *c : 0;
#define AT(i)                                                                                      \
  f(uniform & 1 ? a0 : a[i], operands < 2 || uniform & 2 ? b0 : b[i],                              \
    operands < 3 || uniform & 4 ? c0 : c[i])
  int64_t done = 0;
  for (; done + LANES <= count; done += LANES)
#pragma omp simd
    for (int64_t i = 0; i < LANES; i++)
      out[done + i] = AT(done + i);
  int64_t rest = count - done;
  if (rest && room_to_spare) {
#pragma omp simd
    for (int64_t i = 0; i < LANES; i++)
      out[done + i] = i < rest ? AT(done + i) : 0;
  } else if (rest) {
#pragma omp simd
    for (int64_t i = 0; i < LANES; i++)
      if (i < rest)
        out[done + i] = AT(done + i);
  }
#undef AT
}

#define PARAMETERS                                                                                 \
  int64_t count, void *out, const void *a, const void *b, const void *c, unsigned flags

#define KERNEL(id, operands, cheap, value)                                                         \
  static inline element formula_##id(element a, element b, element c) {                            \
    (void)b, (void)c;                                                                              \
    return value;                                                                                  \
  }                                                                                                \
  static __attribute__((flatten, noinline)) void general_##id(PARAMETERS) {                        \
    sweep(formula_##id, operands, count, out, a, b, c, flags, flags &OL_ROOM_TO_SPARE);            \
  }                                                                                                \
  static __attribute__((flatten)) void kernel_##id(PARAMETERS) {                                   \
    if (!(cheap) || !try_lean(formula_##id, operands, count, out, a, b, c, flags))                 \
      general_##id(count, out, a, b, c, flags);                                                    \
  }

/* The commonest cases have loops of their own, in which a uniform operand stays in a register. */
INLINE bool try_lean(formula *f, int operands, int64_t count, element *out, const element *a,
                     const element *b, const element *c, unsigned flags) {
  unsigned uniform = flags & ~(unsigned)OL_ROOM_TO_SPARE, last = 1U << (operands - 1);
  bool room = flags & OL_ROOM_TO_SPARE, masks = VECTOR_BYTES > 16;
  if (count == 1)
    *out = f(*a, operands > 1 ? *b : 0, operands > 2 ? *c : 0);
  else if (masks && uniform == 0)
    lean_sweep(f, operands, 0, count, out, a, b, c, room);
  else if (masks && operands > 1 && uniform == 1)
    lean_sweep(f, operands, 1, count, out, a, b, c, room);
  else if (masks && operands > 1 && uniform == last)
    lean_sweep(f, operands, last, count, out, a, b, c, room);
  else
    return false;
  return true;
}

#define OL_MAP(id, name, operands, kind, value)                                                    \
  IF_##kind(KERNEL(id, operands, ALONE_IF_##kind, value))
#include "kernels/elementwise.def"
#undef OL_MAP

const ol_map_table OL_VARIANT(ol_map_kernels) = {
#define OL_MAP(id, name, operands, kind, value) IF_##kind(.map[OL_##id] = KERNEL_OF(id), )
#include "kernels/elementwise.def"
};
