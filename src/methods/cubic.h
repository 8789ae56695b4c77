/* Cubic regularization: each step is the global minimizer of the quadratic model plus
 * sigma |s|^3 / 3. The constant is fixed (Nesterov and Polyak, 2006) or adapts (Cartis, Gould and
 * Toint, 2011). These are the functions of the method `cubic`, on which `third_order` builds. */
#pragma once

#include "methods/parts/model.h"

typedef struct {
  double sigma, L2; /* NAN if not given */
  bool adaptive;
  int subproblem;
  ol_model model;
} ol_cubic;

ol_status ol_cubic_start(ol_run *run, void *self, ol_error *err);
ol_status ol_cubic_advance(ol_run *run, void *self, ol_error *err);
ol_status ol_cubic_test(ol_run *run, void *self, ol_error *err);
void ol_cubic_release(void *self);
