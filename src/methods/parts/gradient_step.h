/* The gradient step of the methods that escape saddles by chance. Its length is the run's `lr`, or
 * else follows from the user's constants, or else is searched for. */
#pragma once

#include "solve/method.h"

typedef struct {
  double fixed;  /* the length that the constants give, or 0 */
  double length; /* that of the last step; 0 if a search found none */
  double next;   /* the one that the next search starts with */
} ol_gradient_step;

void ol_gradient_step_start(ol_run *run, ol_gradient_step *rule, double fixed);
/* Leaves in `trial` the projected step from `from`, which is evaluated. */
ol_status ol_gradient_step_take(ol_run *run, ol_gradient_step *rule, const ol_iterate *from,
                                ol_error *err);
