/* The iterate of a sparse linear model, under steps
 *   x <- prox((1 - lr l2) x - lr (base + A[rows]' weights)),  base <- base + A[rows]' changes,
 * each of which costs only its rows' entries. The prox is L1 or the elastic net, a box, both, or
 * absent.
 *
 * x is `scale` times u, which makes the shrinking one multiplication. In u, a step moves an entry
 * by lr / scale times its base, and `travel` is the sum of those factors. Without a prox an entry
 * holds u + travel base, which steps that miss it leave alone. With one it holds u as of some
 * travel, and catches up in closed form. Steps that miss an entry move it one way only, so a box
 * needs to hold it just once, at their end.
 *
 * The latest step stays pending until the next needs it, so that both the point before it and the
 * estimate that it used can still be read. */
#pragma once

#include "problem/linear_model.h"
#include "solve/method.h"

typedef struct {
  const ol_design *design;
  const ol_prox *prox, *box; /* the second is the first, or its box; either may be NULL */
  double l2, intercept_l2;
  int64_t stride;  /* doubles in an entry */
  int64_t horizon; /* steps after which all entries are brought up to date */
  double *entries;
  double *travels; /* after each step since then */
  struct {
    double scale;
    double lr; /* of the pending step */
  } now;
  struct {
    int64_t steps;
    int64_t pending; /* its number of rows; -1 if there is none */
  } count;
  int64_t *rows;
  /* The caller writes these between ol_lazy_settle and ol_lazy_step. They start as zeros. */
  double *weights, *changes;
} ol_lazy;

/* Whether the run's problem and prox allow it. */
bool ol_lazy_suits(const ol_run *run);

/* In a method's `start`; the caller checks the pool. `decay` adds to l2, also for the intercepts.
 */
void ol_lazy_start(ol_lazy *lazy, ol_run *run, int64_t batch, double decay);
/* `base` may be NULL for zeros. */
void ol_lazy_load(ol_lazy *lazy, const double *x, const double *base);

/* False after resuming a run of 0.1.0 within a box, whose steps were dense: the run has the
 * iterate.
 */
static inline bool ol_lazy_is_loaded(const ol_lazy *lazy) { return lazy->now.scale != 0; }

/* Makes the pending step part of the iterate. */
void ol_lazy_settle(ol_lazy *lazy);
/* Of the iterate without the pending step. */
void ol_lazy_scores(ol_lazy *lazy, const ol_rows *rows, double *z);
/* `rows` are those that were scored last, since settling, or none. */
void ol_lazy_step(ol_lazy *lazy, const ol_rows *rows, double lr);

/* Writes the iterate, and the gradient estimate of the pending step if there is one. */
void ol_lazy_read(const ol_lazy *lazy, double *x, double *estimate);
