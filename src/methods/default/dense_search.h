/* The default method where a Hessian is affordable. It passes the point between its stages until
 * none of them can lower the value, and then judges it:
 *
 *   Levenberg-Marquardt (least squares only) -> Newton -> probes of the flat directions
 *                                               Newton <-> BFGS, where Newton's model fails */
#pragma once

#include "methods/default/kinks.h"
#include "methods/default/scaled_newton.h"
#include "methods/parts/marquardt.h"

enum { OL_SCOUT_NEVER, OL_SCOUT_FIRST_ORDER, OL_SCOUT_ALL };

typedef struct {
  const ol_stage *first_order; /* the caller's, for second opinions; may be NULL */
  bool has_marquardt, has_kinks;
  struct {
    int64_t stage;
    int64_t began;     /* the iteration at which the stage did */
    int64_t slow;      /* its steps that gained little */
    int64_t jolts;     /* its steps that crossed a kink */
    int64_t retried;   /* whether Newton's stage is on its second try, with the noise measured */
    int64_t fruitless; /* runs of BFGS in a row that found no lower point */
    int64_t steps;     /* of all stages */
    int64_t scouting;  /* which second opinions are affordable; the caller sets it */
    int64_t meager;    /* probes that gained next to nothing */
  } at;
  ol_iterate spare;
  struct {
    double value, grad_norm;
  } first; /* at the run's start; the caller sets them */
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

/* Whether the run had basins to choose from, may still scout, and has not all but reached 0. */
bool ol_dense_search_had_a_choice(const ol_run *run, const ol_dense_search *search);
/* Takes a second opinion (scout.h), for the only time in the run. */
ol_status ol_dense_search_scout(ol_run *run, ol_dense_search *search, bool thorough, ol_error *err);
