/* Keeps OpenBLAS from starting a thread for every core while it loads, which would double the time
 * to start on a large machine for threads that optlua never uses. Its only switch is an environment
 * variable that it reads before any code of ours could set it, so the executable answers for that
 * variable while its libraries load. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool libraries_loaded;

/* An executable's constructors run after those of its libraries. */
__attribute__((constructor)) static void note_libraries_loaded(void) { libraries_loaded = true; }

__attribute__((visibility("default"))) char *getenv(const char *name) {
  static char one[] = "1";
  if (!libraries_loaded && strcmp(name, "OPENBLAS_NUM_THREADS") == 0)
    return one;
  return secure_getenv(name);
}
