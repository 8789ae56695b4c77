/* The whole objective is taken in blocks of rows, in place, which bounds the memory. */
#include "problem/finite_sum.h"

#include "core/interrupt.h"
#include "kernels/vector.h"

#include <math.h>

/* Returns the twin's answer, if it has one. */
#define TRY_TWIN(self, function, ...)                                                              \
  do {                                                                                             \
    ol_linear_model *twin = ol_linear_twin(self);                                                  \
    ol_status status =                                                                             \
        twin ? ol_linear_model_kind.function(&twin->whole.base, __VA_ARGS__) : OL_OK;              \
    if (twin && ol_twin_answered(self, status))                                                    \
      return status;                                                                               \
  } while (0)

/* The value, with the derivative of an order above 0. The Hessian is the second without `u`. */
typedef struct {
  int order;
  const double *x, *u, *v;
} question;

static ol_status ask(ol_problem *loss, const question *q, double *f, double *result,
                     ol_error *err) {
  const ol_problem_kind *kind = loss->kind;
  return q->order == 0   ? kind->value(loss, q->x, f, err)
         : q->order == 1 ? kind->gradient(loss, q->x, f, result, err)
         : q->order == 3 ? kind->third(loss, q->x, q->u, q->v, result, err)
         : q->u          ? kind->hvp(loss, q->x, q->u, result, err)
                         : kind->hessian(loss, q->x, result, err);
}

static ol_status mean_of_blocks(ol_problem *problem, question q, double *f, double *result,
                                ol_error *err) {
  ol_finite_sum *self = (ol_finite_sum *)problem;
  int64_t n = problem->rows, block = ol_dataset_block(self->terms.data, n);
  int64_t size = q.order == 0 ? 0 : problem->size * (q.order == 2 && !q.u ? problem->size : 1);
  double mean = 0, value = 0;
  if (block < n)
    OL_TRY(ol_reserve(&self->share, size, sizeof *self->share, err));
  for (int64_t first = 0; first < n; first += block) {
    ol_rows rows = {first, ol_min(block, n - first)};
    ol_problem *loss;
    OL_TRY(ol_interrupt_check(err));
    OL_TRY(ol_terms_select(&self->terms, &rows, &loss, err));
    OL_TRY(ask(loss, &q, f ? &value : NULL, first ? self->share : result, err));
    double weight = (double)rows.count / (double)n;
    mean += weight * value;
    if (first > 0)
      ol_axpy(size, weight, self->share, result);
    else if (block < n)
      ol_scale(size, weight, result, result);
  }
  if (f)
    *f = mean + ol_l2_value(problem, q.x);
  return OL_OK;
}

static ol_status value(ol_problem *self, const double *x, double *f, ol_error *err) {
  TRY_TWIN(self, value, x, f, err);
  return mean_of_blocks(self, (question){0, x}, f, NULL, err);
}

static ol_status gradient(ol_problem *self, const double *x, double *f, double *g, ol_error *err) {
  TRY_TWIN(self, gradient, x, f, g, err);
  OL_TRY(mean_of_blocks(self, (question){1, x}, f, g, err));
  ol_add_l2(self, OL_FLOAT64, x, g);
  return OL_OK;
}

static ol_status hvp(ol_problem *self, const double *x, const double *v, double *product,
                     ol_error *err) {
  TRY_TWIN(self, hvp, x, v, product, err);
  OL_TRY(mean_of_blocks(self, (question){2, x, v}, NULL, product, err));
  ol_add_l2(self, OL_FLOAT64, v, product);
  return OL_OK;
}

static ol_status hessian(ol_problem *self, const double *x, double *matrix, ol_error *err) {
  TRY_TWIN(self, hessian, x, matrix, err);
  OL_TRY(mean_of_blocks(self, (question){2, x}, NULL, matrix, err));
  ol_add_l2_hessian(self, matrix);
  return OL_OK;
}

static ol_status third(ol_problem *self, const double *x, const double *u, const double *v,
                       double *product, ol_error *err) {
  TRY_TWIN(self, third, x, u, v, product, err);
  return mean_of_blocks(self, (question){3, x, u, v}, NULL, product, err);
}

static void explain_nonfinite(ol_problem *self, const double *x, char *text, size_t room) {
  ol_terms *terms = &((ol_finite_sum *)self)->terms;
  int64_t n = self->rows, block = ol_dataset_block(terms->data, n);
  ol_error ignored;
  ol_problem *loss;
  *text = '\0';
  for (int64_t first = 0; first < n && !*text; first += block)
    if (ol_terms_select(terms, &(ol_rows){first, ol_min(block, n - first)}, &loss, &ignored) ==
        OL_OK)
      loss->kind->explain_nonfinite(loss, x, text, room);
}

static const char *why_not_replayed(const ol_problem *self) {
  const ol_linear_model *twin = ol_linear_twin(self);
  const char *why = twin ? ol_terms_why_not_replayed(&twin->terms) : NULL;
  return why ? why : ol_terms_why_not_replayed(&((const ol_finite_sum *)self)->terms);
}

static ol_status select_batch(ol_problem *self, const ol_batch *batch, ol_problem **loss,
                              ol_error *err) {
  return ol_terms_select(&((ol_finite_sum *)self)->terms, &batch->rows, loss, err);
}

static void release(ol_problem *problem) {
  ol_finite_sum *self = (ol_finite_sum *)problem;
  ol_terms_release(&self->terms);
  ol_free(self->share);
}

const ol_problem_kind ol_finite_sum_kind = {.value = value,
                                            .gradient = gradient,
                                            .hvp = hvp,
                                            .hessian = hessian,
                                            .third = third,
                                            .batch = select_batch,
                                            .explain_nonfinite = explain_nonfinite,
                                            .why_not_replayed = why_not_replayed,
                                            .release = release};
