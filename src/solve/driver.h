/* The one driver. It owns looping, stopping, the history and the output of every method. */
#pragma once

#include "solve/history.h"
#include "solve/method.h"
#include "solve/schedule.h"
#include "solve/state.h"

typedef struct ol_driver ol_driver;

/* In the order of ol_outcome. */
extern const char *const ol_outcome_names[];

/* The rows of ol_settings. */
extern const ol_option ol_settings_options[];

/* A period in iterations, or one of these. */
enum { OL_NEVER = 0, OL_EVERY_EPOCH = -1 };

/* The next moment of something periodic. */
typedef struct {
  int64_t iteration, samples;
} ol_moment;

/* What the host wants of a run. Its functions may be NULL. */
typedef struct {
  const ol_schedule *lr; /* NULL for the method's default */
  int64_t every;         /* the period of `callback` */
  int64_t record;        /* the period of whole evaluations for the history */
  bool record_x;
  int64_t metric_count;
  ol_status (*callback)(ol_driver *driver, bool *stop, ol_error *err);
  ol_status (*metrics)(ol_driver *driver, const double *x, double *values, ol_error *err);
  /* Called between steps, many times a second if they are short. It may save a checkpoint. */
  ol_status (*pulse)(ol_driver *driver, ol_error *err);
  bool stops_patiently; /* the run ends at a Ctrl-C that a patient guard holds */
} ol_requests;

struct ol_driver {
  ol_run run; /* first: methods' calls find the driver from it */
  const ol_method *method;
  void *self;
  const void *options_given; /* `self` as it was before `start` */
  const ol_method *starting; /* the method or stage whose `start` is running */
  struct ol_started {
    ol_stage stage;
    struct ol_started *next;
  } * started; /* the method and its stages, for their `release` */
  ol_requests requests;
  ol_state state;
  ol_history history;
  ol_rng rng, output_rng;
  ol_schedule default_lr;
  double constant_lr; /* 0 if it is not constant */

  int64_t max_iter, max_samples; /* the budgets; INT64_MAX for none */
  bool default_budget;
  double coarse_epsilon; /* the rounding that a long computation may pile up */
  double probe_share;    /* of the largest gradient, from which on to look for rounding */

  /* Checkpoints save these two. */
  struct {
    int64_t examined, observed; /* whether `here` has been tested, and offered to the history */

    int64_t spent;       /* sample gradients up to the latest update */
    int64_t improved_at; /* the iteration at which the value or the gradient last got better */
    int64_t patience;    /* the iterations without that after which to look for rounding next */
    int64_t averaged, next_pick; /* iterates in the mean; the next to become the random output */
    ol_moment record, check;
    int64_t report_converged; /* the run ended on a test of `report` */
    int64_t next_row;         /* the iteration of the next thinned row */
  } counts;
  struct {
    double value;           /* the size of the objective at the start; NAN until it is evaluated */
    double unbounded_below; /* see ol_run_is_unbounded */
    double probe_below;     /* the gradient norm at which to look for rounding next; NAN: none */
    double marked_value, least_grad_norm;
    double best_value; /* of `output` */
    double seconds;
  } scales;
  struct {
    int64_t evaluated, outcome;
    char reason[24], message[sizeof((ol_run *)0)->message];
  } saved;        /* fields of the run in the form that a checkpoint takes */
  double *output; /* the mean, the pick or the best so far; NULL if the output is the last */

  ol_moment next_callback, next_event;
  int64_t next_pulse, pulse_stride;
  double clock_at_pulse, clock_origin; /* while it runs, its seconds count from the origin */
  double since_pulse;    /* between calls: the seconds that it has run since the last one */
  double measured_value; /* of the latest point that was measured, for a progress bar */
  bool running;
  bool disturbed; /* the user's code has had control since `here` was evaluated */

  double *scratch; /* 4 n, for the driver's own use within one call */
  ol_iterate report;
};

static inline ol_driver *ol_driver_of(ol_run *run) { return (ol_driver *)run; }

/* Fails if the method cannot honor the prox or set. */
ol_status ol_method_check_prox(const ol_method *method, const ol_prox *prox, ol_error *err);

/* The caller zeroes the driver and sets `method`, `self` (from the run's pool, with its options),
 * `requests`, and the run's `problem`, `prox` and `settings`. The driver may not move afterwards.
 * `x0` must outlive it, and is projected on the set. */
ol_status ol_driver_start(ol_driver *driver, double *x0, ol_error *err);

/* Goes on for `steps` updates or to the end. After a failure it may be called again. */
ol_status ol_driver_run(ol_driver *driver, int64_t steps, ol_error *err);

/* The iterate, valid until the next call. */
const double *ol_driver_x(ol_driver *driver);
double ol_driver_seconds(const ol_driver *driver);

typedef struct {
  const ol_iterate *point;                 /* evaluated, and finite unless not even the start was */
  const ol_classification *classification; /* NULL if there is none */
  int64_t history_rows;
  ol_evals evals;
} ol_result;

/* What the run has to show so far, valid until the next call. It changes no later step. */
ol_status ol_driver_result(ol_driver *driver, ol_result *result, ol_error *err);

void ol_driver_release(ol_driver *driver);

/* ---- Shared by the driver's own files ---- */

/* Sets the point's grad_norm: NaN or infinite if its gradient is. */
ol_status ol_driver_measure(ol_driver *driver, ol_iterate *point, ol_error *err);
/* The gradient at `here` as a share of how much it changes with x: a backward error. With `tight`,
 * an unknown that is merely small is held to its own digits. It costs two or three gradients. */
ol_status ol_driver_relative_gradient(ol_driver *driver, bool tight, double *share, ol_error *err);
/* All stopping tests of `here`, which is evaluated. */
ol_status ol_driver_examine(ol_driver *driver, ol_error *err);
/* Ends the run if the value falls without end on the ray from `here` against the gradient. A
 * method whose steps do not grow would never get far enough to show that. */
ol_status ol_driver_test_ray(ol_driver *driver, ol_error *err);
/* Ends the run because `point` is not finite, and names the cause. */
void ol_driver_finish_nonfinite(ol_driver *driver, const ol_iterate *point);
/* Ends the run if `point` meets the `tol` or the `target` that the user gave. */
void ol_driver_test_goals(ol_driver *driver, const ol_iterate *point);

/* Evaluates and measures x as `report`, off the counters. */
ol_status ol_driver_look_at(ol_driver *driver, const double *x, ol_error *err);
/* Takes the new iterate into `output`. */
void ol_driver_track_output(ol_driver *driver);
void ol_driver_track_best(ol_driver *driver, const ol_iterate *point);
const double *ol_driver_output(ol_driver *driver);
/* Whether the point to be returned is not the one that the method's own gradients test. */
bool ol_driver_returns_blend(const ol_driver *driver);
/* Drafts the history's row for `here`. `known` is that point evaluated, or NULL. */
ol_status ol_driver_draft_row(ol_driver *driver, const ol_iterate *known, ol_error *err);
