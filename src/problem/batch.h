/* Questions about a batch of a finite sum's rows, or of a stream's draws. */
#pragma once

#include "kernels/rng.h"
#include "problem/dataset.h"
#include "problem/problem.h"

struct ol_batch {
  ol_rows rows; /* a stream takes only their count */
  ol_rng *rng;  /* what a stream draws from, and the step that it draws for, from 1 */
  int64_t step;
};

static inline bool ol_has_batches(const ol_problem *problem) { return problem->kind->batch; }

static inline bool ol_is_stream(const ol_problem *problem) {
  return ol_has_batches(problem) && problem->rows == 0;
}

/* Gives a batch's mean loss, without the l2 term, as a problem that answers until `problem` is
 * next asked anything. */
static inline ol_status ol_select_batch(ol_problem *problem, const ol_batch *batch,
                                        ol_problem **loss, ol_error *err) {
  return problem->kind->batch(problem, batch, loss, err);
}

/* The same for rows of a finite sum, or for a plain function, which is one row. */
static inline ol_status ol_select_rows(ol_problem *problem, const ol_rows *rows, ol_problem **loss,
                                       ol_error *err) {
  *loss = problem;
  return ol_has_batches(problem) ? ol_select_batch(problem, &(ol_batch){*rows}, loss, err) : OL_OK;
}

/* The gradient of what that gave, off the counters. */
static inline ol_status ol_loss_gradient(ol_problem *loss, const double *x, double *g,
                                         ol_error *err) {
  return loss->kind->gradient ? loss->kind->gradient(loss, x, NULL, g, err)
                              : ol_gradient_by_differences(loss, x, NULL, g, err);
}

/* Both at once. */
ol_status ol_rows_gradient(ol_problem *problem, const ol_rows *rows, const double *x, double *g,
                           ol_error *err);

/* The mean of |g_i - g|^2 over all rows, or over some thousands of a stream's draws. */
ol_status ol_gradient_variance(ol_problem *problem, const double *x, double *variance,
                               ol_error *err);

/* Counts a gradient of `samples` rows or draws. */
static inline void ol_count_batch_gradient(ol_problem *problem, int64_t samples) {
  problem->evals.grad++;
  problem->evals.samples += samples;
}

/* The l2 term, its gradient added to `g`, and its Hessian added to `hessian`. */
double ol_l2_value(const ol_problem *problem, const double *x);
void ol_add_l2(const ol_problem *problem, ol_dtype dtype, const void *x, void *g);
void ol_add_l2_hessian(const ol_problem *problem, double *hessian);
