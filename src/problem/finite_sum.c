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

typedef struct question question;
struct question {
  ol_status (*put)(ol_problem *loss, const question *q, double *f, double *result, ol_error *err);
  const double *x, *u, *v;
  int64_t size; /* of the result */
};

static ol_status mean_of_blocks(ol_problem *problem, question q, double *f, double *result,
                                ol_error *err) {
  ol_finite_sum *self = (ol_finite_sum *)problem;
  int64_t n = problem->rows, block = ol_dataset_block(self->terms.data, n);
  double mean = 0, value = 0;
  if (block < n)
    OL_TRY(ol_reserve(&self->share, q.size, sizeof *self->share, err));
  for (int64_t first = 0; first < n; first += block) {
    ol_rows rows = {first, ol_min(block, n - first)};
    ol_problem *loss;
    OL_TRY(ol_interrupt_check(err));
    OL_TRY(ol_terms_select(&self->terms, &rows, &loss, err));
    OL_TRY(q.put(loss, &q, f ? &value : NULL, first ? self->share : result, err));
    double weight = (double)rows.count / (double)n;
    mean += weight * value;
    if (first > 0)
      ol_axpy(q.size, weight, self->share, result);
    else if (block < n)
      ol_scale(q.size, weight, result, result);
  }
  if (f)
    *f = mean + ol_l2_value(problem, q.x);
  return OL_OK;
}

static ol_status put_value(ol_problem *loss, const question *q, double *f, double *result,
                           ol_error *err) {
  return result ? loss->kind->gradient(loss, q->x, f, result, err)
                : loss->kind->value(loss, q->x, f, err);
}

static ol_status put_derivative(ol_problem *loss, const question *q, double *f, double *result,
                                ol_error *err) {
  (void)f;
  if (q->v)
    return loss->kind->third(loss, q->x, q->u, q->v, result, err);
  return q->u ? loss->kind->hvp(loss, q->x, q->u, result, err)
              : loss->kind->hessian(loss, q->x, result, err);
}

static ol_status put_value_alone(ol_problem *loss, const question *q, double *f, double *result,
                                 ol_error *err) {
  (void)result;
  return put_value(loss, q, f, NULL, err);
}

static ol_status value(ol_problem *self, const double *x, double *f, ol_error *err) {
  TRY_TWIN(self, value, x, f, err);
  return mean_of_blocks(self, (question){put_value_alone, x}, f, f, err);
}

static ol_status gradient(ol_problem *self, const double *x, double *f, double *g, ol_error *err) {
  TRY_TWIN(self, gradient, x, f, g, err);
  OL_TRY(mean_of_blocks(self, (question){put_value, x, .size = self->size}, f, g, err));
  ol_add_l2(self, OL_FLOAT64, x, g);
  return OL_OK;
}

static ol_status hvp(ol_problem *self, const double *x, const double *v, double *product,
                     ol_error *err) {
  TRY_TWIN(self, hvp, x, v, product, err);
  OL_TRY(mean_of_blocks(self, (question){put_derivative, x, v, .size = self->size}, NULL, product,
                        err));
  ol_add_l2(self, OL_FLOAT64, v, product);
  return OL_OK;
}

static ol_status hessian(ol_problem *self, const double *x, double *matrix, ol_error *err) {
  TRY_TWIN(self, hessian, x, matrix, err);
  question q = {put_derivative, x, .size = self->size * self->size};
  OL_TRY(mean_of_blocks(self, q, NULL, matrix, err));
  ol_add_l2_hessian(self, matrix);
  return OL_OK;
}

static ol_status third(ol_problem *self, const double *x, const double *u, const double *v,
                       double *product, ol_error *err) {
  TRY_TWIN(self, third, x, u, v, product, err);
  return mean_of_blocks(self, (question){put_derivative, x, u, v, self->size}, NULL, product, err);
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
