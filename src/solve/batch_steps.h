/* An update rule's steps on batches of a finite sum or a stream. */
#pragma once

#include "solve/lazy.h"
#include "solve/rule.h"
#include "solve/sampler.h"

typedef struct {
  ol_updater *updater;
  ol_sampler sampler;
  enum { OL_IN_DOUBLES, OL_IN_FLOATS, OL_LAZILY } form;
  double *estimate;
  void *gradient; /* in the updater's type */
  void *ahead;    /* only with `lookahead` */
  float *x;       /* OL_IN_FLOATS */
  ol_lazy lazy;   /* OL_LAZILY */
  double *scores;
} ol_batch_steps;

/* The functions of a method. The first also starts the updater, whose options are set. */
ol_status ol_batch_steps_start(ol_batch_steps *self, ol_run *run, ol_updater *updater,
                               const ol_rule *rule, ol_error *err);
ol_status ol_batch_steps_take(ol_batch_steps *self, ol_run *run, ol_error *err);
void ol_batch_steps_read(const ol_batch_steps *self, double *x);
