/* Ctrl-C during long work in C. A guard borrows SIGINT and hands the signal on to the host's own
 * handler, so that whatever embeds us sees it as usual. */
#pragma once

#include "core/error.h"

#include <signal.h>
#include <stdbool.h>

typedef enum {
  OL_NO_INTERRUPT,
  OL_INTERRUPT_HELD,  /* by a patient guard: finish the step, save, then stop */
  OL_INTERRUPT_PASSED /* the host knows: stop at once */
} ol_interrupt_state;

extern volatile sig_atomic_t ol_interrupt;

/* Starts to watch, unless a guard is up already or SIGINT is ignored; says whether it did. A
 * patient guard keeps the first signal from the host until it ends. */
bool ol_interrupt_watch(bool patient);
/* Ends a watch that did start. */
void ol_interrupt_unwatch(void);

static inline ol_status ol_interrupt_check(ol_error *err) {
  return ol_interrupt == OL_INTERRUPT_PASSED ? ol_fail(err, OL_INTERRUPTED, "interrupted") : OL_OK;
}
