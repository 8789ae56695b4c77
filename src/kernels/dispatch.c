#include "kernels/dispatch.h"

#include <stdlib.h>
#include <string.h>

const char *const ol_isa_names[OL_ISA_COUNT] = {"baseline", "avx2", "avx512"};

ol_isa ol_active_isa;

static ol_isa best_isa(void) {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
    return OL_AVX512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return OL_AVX2;
#endif
  return OL_BASELINE;
}

__attribute__((constructor)) static void pick_isa(void) {
  ol_active_isa = best_isa();
  const char *wanted = getenv("OPTLUA_ISA");
  for (ol_isa isa = OL_BASELINE; wanted && isa < ol_active_isa; isa++)
    if (strcmp(wanted, ol_isa_names[isa]) == 0)
      ol_active_isa = isa;
}
