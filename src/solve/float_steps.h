/* An update rule on whole gradients of many float32 unknowns. The point and the state stay in
 * float32, and the driver gets a copy in doubles only when it has something to test. */
#pragma once

#include "solve/method.h"
#include "solve/rule.h"

typedef struct {
  ol_updater *updater;
  float *x, *previous, *g;
  double *estimate;
} ol_float_steps;

bool ol_float_steps_suit(const ol_run *run, const ol_updater *updater);
ol_status ol_float_steps_start(ol_float_steps *self, ol_run *run, ol_updater *updater,
                               const ol_rule *rule, ol_error *err);
ol_status ol_float_steps_take(ol_float_steps *self, ol_run *run, ol_error *err);
void ol_float_steps_read(const ol_float_steps *self, const ol_run *run, double *x);
