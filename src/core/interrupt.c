#include "core/interrupt.h"

#include <stddef.h>

volatile sig_atomic_t ol_interrupt;

static struct sigaction host_action;
static volatile sig_atomic_t watching, is_patient;

static void pass_to_host(void) {
  ol_interrupt = OL_INTERRUPT_PASSED;
  sigaction(SIGINT, &host_action, NULL);
  raise(SIGINT);
}

static void on_interrupt(int signal_number) {
  (void)signal_number;
  if (is_patient && ol_interrupt == OL_NO_INTERRUPT)
    ol_interrupt = OL_INTERRUPT_HELD;
  else
    pass_to_host();
}

bool ol_interrupt_watch(bool patient) {
  if (watching)
    return false;
  is_patient = patient;
  sigaction(SIGINT, NULL, &host_action);
  if (host_action.sa_handler == SIG_IGN)
    return false;
  watching = true;
  sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESTART}, NULL);
  return true;
}

void ol_interrupt_unwatch(void) {
  if (ol_interrupt != OL_INTERRUPT_PASSED)
    sigaction(SIGINT, &host_action, NULL);
  if (ol_interrupt == OL_INTERRUPT_HELD)
    raise(SIGINT);
  ol_interrupt = OL_NO_INTERRUPT;
  watching = false;
}
