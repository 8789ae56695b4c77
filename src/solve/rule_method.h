/* Runs an update rule as a method of the driver. */
#pragma once

#include "solve/batch_steps.h"
#include "solve/float_steps.h"
#include "solve/sprint.h"

typedef struct {
  ol_updater updater;
  ol_iterate ahead;        /* only with `lookahead` */
  ol_batch_steps *batches; /* NULL where it takes whole gradients */
  ol_float_steps floats;   /* in use if its `updater` is set */
  ol_sprint sprint;        /* likewise */
} ol_rule_method;

ol_status ol_rule_method_start(ol_run *run, void *self, ol_error *err);
ol_status ol_rule_method_step(ol_run *run, void *self, ol_error *err);
void ol_rule_method_read_x(const ol_run *run, const void *self, double *x);

/* An adaptive rule needs the prox in its own metric, which groups and custom penalties lack. */
enum {
  OL_UNIFORM_RULE = OL_TAKES_SET | OL_TAKES_PROX,
  OL_ADAPTIVE_RULE = OL_TAKES_SET | OL_TAKES_L1
};

/* Defines the method `id`. The last arguments initialize its ol_rule. */
#define OL_RULE_METHOD(id, takes, default_lr, option_rows, ...)                                    \
  const ol_method ol_method_##id = {.name = #id,                                                   \
                                    .flags = OL_FIXED_STEP | OL_TAKES_BATCHES | (takes),           \
                                    .options = (option_rows),                                      \
                                    .size = sizeof(ol_rule_method),                                \
                                    .lr = (default_lr),                                            \
                                    .rule = &(const ol_rule){__VA_ARGS__},                         \
                                    .start = ol_rule_method_start,                                 \
                                    .step = ol_rule_method_step,                                   \
                                    .read_x = ol_rule_method_read_x}
