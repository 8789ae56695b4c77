/* Picks, among the builds of a kernel table, the one for this processor and an element type. */
#pragma once

#include "core/tensor.h"

typedef enum { OL_BASELINE, OL_AVX2, OL_AVX512, OL_ISA_COUNT } ol_isa;

extern const char *const ol_isa_names[OL_ISA_COUNT];

/* Set when the program loads: the best that the processor has, or a lesser one that the
 * environment variable OPTLUA_ISA names. */
extern ol_isa ol_active_isa;

#ifdef __x86_64__
#define OL_BUILDS(prefix, type)                                                                    \
  prefix##_baseline_##type, prefix##_avx2_##type, prefix##_avx512_##type
#else
#define OL_BUILDS(prefix, type) prefix##_baseline_##type
#endif

/* Declares `const Table *name(ol_dtype)` for a file of typed/ that defines OL_VARIANT(name). */
#define OL_REAL_KERNELS(Table, name)                                                               \
  extern const Table OL_BUILDS(name, float64), OL_BUILDS(name, float32);                           \
  static inline const Table *name(ol_dtype dtype) {                                                \
    static const Table *const builds[2][OL_ISA_COUNT] = {{OL_BUILDS(&name, float64)},              \
                                                         {OL_BUILDS(&name, float32)}};             \
    return builds[dtype][ol_active_isa];                                                           \
  }

/* The same for a file of typed/any/, which is also built for int64. */
#define OL_ANY_KERNELS(Table, name)                                                                \
  extern const Table OL_BUILDS(name, float64), OL_BUILDS(name, float32), OL_BUILDS(name, int64);   \
  static inline const Table *name(ol_dtype dtype) {                                                \
    static const Table *const builds[OL_DTYPE_COUNT][OL_ISA_COUNT] = {                             \
        {OL_BUILDS(&name, float64)}, {OL_BUILDS(&name, float32)}, {OL_BUILDS(&name, int64)}};      \
    return builds[dtype][ol_active_isa];                                                           \
  }

/* The same, without the argument, for a file of typed/float64/. */
#define OL_FLOAT64_KERNELS(Table, name)                                                            \
  extern const Table OL_BUILDS(name, float64);                                                     \
  static inline const Table *name(void) {                                                          \
    static const Table *const builds[OL_ISA_COUNT] = {OL_BUILDS(&name, float64)};                  \
    return builds[ol_active_isa];                                                                  \
  }
