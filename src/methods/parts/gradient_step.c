#include "methods/parts/gradient_step.h"

#include "methods/parts/iterate.h"
#include "solve/line_search.h"

void ol_gradient_step_start(ol_run *run, ol_gradient_step *rule, double fixed) {
  rule->fixed = fixed;
  ol_run_keep(run, "next_length", OL_FLOAT64, 1, &rule->next);
}

ol_status ol_gradient_step_take(ol_run *run, ol_gradient_step *rule, const ol_iterate *from,
                                ol_error *err) {
  rule->length = rule->fixed;
  if (run->has_lr)
    OL_TRY(ol_run_lr(run, &rule->length, err));
  if (run->has_lr || rule->fixed > 0)
    return ol_try_gradient_step(run, from, rule->length, err);

  ol_gradient_search search = {.step = rule->next, .with_gradient = true};
  OL_TRY(ol_search_gradient_step(run, from, &search, err));
  rule->length = search.step;
  rule->next = search.next_step;
  if (search.step == 0)
    ol_iterate_copy(run->n, from, &run->trial);
  return OL_OK;
}
