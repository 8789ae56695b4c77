/* The default method where a Hessian is affordable. It passes the point between its stages until
 * none of them can lower the value, and then judges it:
 *
 *   Levenberg-Marquardt (least squares only) -> Newton -> probes of the flat directions
 *                                               Newton <-> BFGS, where Newton's model fails */
#pragma once

#include "methods/kinks.h"
#include "methods/marquardt.h"
#include "methods/scaled_newton.h"

typedef struct {
  bool has_marquardt, has_kinks;
  struct {
    int64_t stage;
    int64_t began;     /* the iteration at which the stage did */
    int64_t slow;      /* its steps that gained little */
    int64_t jolts;     /* its steps that crossed a kink */
    int64_t retried;   /* whether Newton's stage is on its second try, with the noise measured */
    int64_t fruitless; /* runs of BFGS in a row that found no lower point */
    int64_t steps;     /* of all stages */
    int64_t may_scout; /* set by the caller where steps are very cheap; it does so once */
  } at;
  ol_iterate spare;
  double first_value;
  ol_progress progress;
  ol_marquardt marquardt;
  ol_scaled_newton newton;
  ol_kinks kinks;
} ol_dense_search;

ol_status ol_dense_search_start(ol_run *run, ol_dense_search *search, ol_error *err);
void ol_dense_search_release(ol_dense_search *search);
/* Begins with the first stage, from `here`. */
void ol_dense_search_restart(const ol_run *run, ol_dense_search *search);
/* As a method's step, from a `here` that is evaluated. */
ol_status ol_dense_search_step(ol_run *run, ol_dense_search *search, ol_error *err);
