/* Gradient descent; with a prox, ISTA. Without `lr`, each step backtracks from a little more than
 * the last one. */
#include "methods/list.h"
#include "solve/line_search.h"
#include "solve/rule_method.h"

typedef struct {
  ol_rule_method fixed;
  double step; /* the next to try; 0 before the first */
} gd;

static void gd_forget(ol_run *run, void *self) {
  (void)run;
  ((gd *)self)->step = 0;
}

static ol_status gd_start(ol_run *run, void *self, ol_error *err) {
  gd *method = self;
  if (!run->has_lr) {
    ol_run_keep(run, "step", OL_FLOAT64, 1, &method->step);
    return OL_OK;
  }
  run->flags |= OL_FIXED_STEP;
  if (ol_run_lr_is_constant(run))
    OL_TRY(ol_run_lr(run, &run->mapping_step, err));
  return ol_rule_method_start(run, &method->fixed, err);
}

static ol_status gd_step(ol_run *run, void *self, ol_error *err) {
  gd *method = self;
  if (run->has_lr)
    return ol_rule_method_step(run, &method->fixed, err);
  ol_gradient_search search = {.step = method->step, .with_gradient = true};
  OL_TRY(ol_search_gradient_step(run, &run->here, &search, err));
  method->step = search.next_step;
  if (search.step == 0)
    return ol_run_give_up(run, "no step along the gradient lowers the value", err);
  ol_run_advance(run, true);
  return OL_OK;
}

const ol_method ol_method_gd = {
    .name = "gd",
    .flags = OL_TAKES_PROX | OL_TAKES_SET,
    .size = sizeof(gd),
    .rule = &(const ol_rule){OL_UPDATE_PLAIN, NULL},
    .start = gd_start,
    .step = gd_step,
    .forget = gd_forget,
    .read_x = ol_rule_method_read_x,
};
