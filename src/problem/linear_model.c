/* Every derivative is A' times the same derivative of the loss, taken a block of rows at a time so
 * that both products with a block find it in the cache. */
#include "problem/linear_model.h"

#include "core/interrupt.h"
#include "kernels/vector.h"

static int64_t block_of(const ol_linear_rows *self) {
  return ol_dataset_block(self->model->terms.data, self->rows.count);
}

/* Says whether the scores are those of x already; otherwise the caller makes them so. */
static ol_status move_to(ol_linear_rows *self, const double *x, bool *scored, ol_error *err) {
  ol_linear_model *model = self->model;
  int64_t n = self->base.size, width = model->design.width;
  OL_TRY(ol_dataset_refresh(model->terms.data, err));
  OL_TRY(ol_design_prepare(&model->design, err));
  OL_TRY(ol_reserve(&self->z, self->rows.count * width, sizeof *x, err));
  OL_TRY(ol_reserve(&model->work, 3 * block_of(self) * width, sizeof *x, err));
  *scored = self->version == model->terms.data->version + 1 &&
            memcmp(self->x, x, (size_t)n * sizeof *x) == 0;
  if (*scored)
    return OL_OK;
  self->version = 0;
  OL_TRY(ol_reserve(&self->x, n, sizeof *x, err));
  ol_copy(n, x, self->x);
  for (int64_t i = 0; self->base.dtype == OL_FLOAT32 && i < n; i++)
    self->x[i] = (float)x[i];
  return OL_OK;
}

/* One block of a pass. */
typedef struct {
  ol_linear_model *model;
  ol_problem *loss;
  ol_rows rows;
  int64_t first, size; /* of its scores, among all of the pass */
  const double *z;
} block;

typedef ol_status block_task(const block *b, void *context, ol_error *err);

static ol_status for_each_block(ol_linear_rows *self, bool scored, block_task *task, void *context,
                                ol_error *err) {
  ol_linear_model *model = self->model;
  int64_t length = block_of(self), width = model->design.width;
  uint64_t version = model->terms.data->version;
  for (int64_t k = 0; k < self->rows.count; k += length) {
    block b = {model, .rows = ol_rows_part(&self->rows, k, ol_min(length, self->rows.count - k)),
               .first = k * width, .z = self->z + k * width};
    b.size = b.rows.count * width;
    OL_TRY(ol_interrupt_check(err));
    OL_TRY(ol_terms_select(&model->terms, &b.rows, &b.loss, err));
    if (!scored)
      ol_design_scores(&model->design, &b.rows, self->x, self->z + b.first);
    OL_TRY(task(&b, context, err));
  }
  self->version = version + 1;
  return OL_OK;
}

static ol_status pass_at(ol_problem *problem, const double *x, block_task *task, void *context,
                         ol_error *err) {
  bool scored;
  OL_TRY(move_to((ol_linear_rows *)problem, x, &scored, err));
  return for_each_block((ol_linear_rows *)problem, scored, task, context, err);
}

/* The value, and the derivative of the order that the directions give, if there are `sums`. */
typedef struct {
  const double *u, *v;
  double *f, *kept_slopes;
  ol_accumulator total;
} question;

static ol_status differentiate(const block *b, void *context, ol_error *err) {
  const question *q = context;
  const ol_problem_kind *kind = b->loss->kind;
  double value = 0, *along_u = b->model->work, *along_v = along_u + b->size;
  double *slopes = q->kept_slopes ? q->kept_slopes + b->first : along_v + b->size;
  if (q->u)
    ol_design_scores(&b->model->design, &b->rows, q->u, along_u);
  if (q->v)
    ol_design_scores(&b->model->design, &b->rows, q->v, along_v);
  OL_TRY(!q->total.sums ? kind->value(b->loss, b->z, &value, err)
         : q->v         ? kind->third(b->loss, b->z, along_u, along_v, slopes, err)
         : q->u         ? kind->hvp(b->loss, b->z, along_u, slopes, err)
                        : kind->gradient(b->loss, b->z, q->f ? &value : NULL, slopes, err));
  if (q->f)
    *q->f += value;
  if (q->total.sums)
    ol_accumulator_add(&q->total, &b->rows, slopes);
  return OL_OK;
}

static ol_status answer(ol_problem *problem, const double *x, question q, double *result,
                        ol_error *err) {
  ol_linear_rows *self = (ol_linear_rows *)problem;
  double count = (double)self->rows.count;
  bool scored;
  OL_TRY(move_to(self, x, &scored, err));
  if (q.f)
    *q.f = 0;
  if (result)
    q.total = ol_accumulator_begin(&self->model->design, self->rows.count, result);
  OL_TRY(for_each_block(self, scored, differentiate, &q, err));
  if (q.f)
    *q.f = *q.f / count + ol_l2_value(problem, self->x);
  if (!result)
    return OL_OK;
  ol_accumulator_end(&q.total);
  if (count > 1)
    ol_scale(problem->size, 1 / count, result, result);
  if (!q.v)
    ol_add_l2(problem, OL_FLOAT64, q.u ? q.u : self->x, result);
  return OL_OK;
}

static ol_status value(ol_problem *self, const double *x, double *f, ol_error *err) {
  return answer(self, x, (question){.f = f}, NULL, err);
}

static ol_status gradient(ol_problem *self, const double *x, double *f, double *g, ol_error *err) {
  const ol_linear_model *model = ol_as_linear_model(self);
  return answer(self, x, (question){.f = f, .kept_slopes = model ? model->kept_slopes : NULL}, g,
                err);
}

static ol_status hvp(ol_problem *self, const double *x, const double *v, double *product,
                     ol_error *err) {
  return answer(self, x, (question){v}, product, err);
}

static ol_status third(ol_problem *self, const double *x, const double *u, const double *v,
                       double *product, ol_error *err) {
  return answer(self, x, (question){u, v}, product, err);
}

/* For each row, the derivatives of its slopes in its score number `score`. */
typedef struct {
  int64_t score;
  double *bends;
} bending;

static ol_status bend(const block *b, void *context, ol_error *err) {
  const bending *job = context;
  double *along = b->model->work, *bends = along + b->size;
  ol_fill(b->size, 0, along);
  for (int64_t i = job->score; i < b->size; i += b->model->design.width)
    along[i] = 1;
  OL_TRY(b->loss->kind->hvp(b->loss, b->z, along, bends, err));
  ol_copy(b->size, bends, job->bends + b->first);
  return OL_OK;
}

/* Each pair of scores has a Gram matrix, whose entries lie `width` apart in the Hessian. */
static void spread(const ol_linear_model *model, const double *gram, int64_t first, int64_t second,
                   double *hessian) {
  int64_t n = model->design.size, width = model->design.width, side = n / width;
  for (int64_t i = 0; i < side; i++)
    for (int64_t j = 0; j <= i; j++) {
      double entry = gram[i * side + j] / (double)model->whole.rows.count;
      int64_t a = i * width + first, b = j * width + second;
      int64_t c = j * width + first, d = i * width + second;
      hessian[a * n + b] = hessian[b * n + a] = hessian[c * n + d] = hessian[d * n + c] = entry;
    }
}

static ol_status fill_hessian(ol_linear_model *model, const double *x, double *bends, double *gram,
                              double *hessian, ol_error *err) {
  int64_t width = model->design.width;
  for (int64_t score = 0; score < width; score++) {
    OL_TRY(pass_at(&model->whole.base, x, bend, &(bending){score, bends}, err));
    for (int64_t other = 0; other <= score; other++) {
      OL_TRY(ol_design_gram(&model->design, bends + other, width, gram, err));
      spread(model, gram, score, other, hessian);
    }
  }
  ol_add_l2_hessian(&model->whole.base, hessian);
  return OL_OK;
}

static ol_status hessian(ol_problem *self, const double *x, double *matrix, ol_error *err) {
  ol_linear_model *model = ol_as_linear_model(self);
  int64_t width = model->design.width, side = self->size / width;
  ol_pool pool = {0};
  bool scored;
  OL_TRY(move_to(&model->whole, x, &scored, err));
  /* With one score a row, each is needed only once, and its place then serves again. */
  double *bends =
      width == 1 ? model->whole.z : ol_pool_take_raw(&pool, self->rows * width, sizeof *x);
  double *gram = width == 1 ? matrix : ol_pool_take_raw(&pool, side * side, sizeof *x);
  ol_status status = ol_pool_check(&pool, err);
  if (status == OL_OK)
    status = fill_hessian(model, x, bends, gram, matrix, err);
  model->whole.version = 0;
  ol_pool_free(&pool);
  return status;
}

typedef struct {
  char *text;
  size_t room;
} explanation;

static ol_status explain_block(const block *b, void *context, ol_error *err) {
  (void)err;
  const explanation *why = context;
  if (!*why->text)
    b->loss->kind->explain_nonfinite(b->loss, b->z, why->text, why->room);
  return OL_OK;
}

static void explain_nonfinite(ol_problem *self, const double *x, char *text, size_t room) {
  ol_error ignored;
  *text = '\0';
  pass_at(self, x, explain_block, &(explanation){text, room}, &ignored);
}

static const char *why_not_replayed(const ol_problem *self) {
  return ol_terms_why_not_replayed(&((const ol_linear_model *)self)->terms);
}

static ol_status select_batch(ol_problem *self, const ol_batch *batch, ol_problem **loss,
                              ol_error *err) {
  (void)err;
  ol_linear_rows *chosen = &ol_as_linear_model(self)->batch;
  chosen->rows = batch->rows;
  chosen->version = 0;
  *loss = &chosen->base;
  return OL_OK;
}

static void release(ol_problem *self) {
  ol_linear_model *model = ol_as_linear_model(self);
  ol_terms_release(&model->terms);
  ol_design_release(&model->design);
  void *blocks[] = {model->whole.z, model->whole.x, model->batch.z, model->batch.x, model->work};
  for (int i = 0; i < OL_COUNT(blocks); i++)
    ol_free(blocks[i]);
}

static const ol_problem_kind batch_kind = {.value = value, .gradient = gradient, .hvp = hvp};

const ol_problem_kind ol_linear_model_kind = {.value = value,
                                              .gradient = gradient,
                                              .hvp = hvp,
                                              .hessian = hessian,
                                              .third = third,
                                              .batch = select_batch,
                                              .explain_nonfinite = explain_nonfinite,
                                              .why_not_replayed = why_not_replayed,
                                              .release = release};

ol_status ol_linear_model_init(ol_linear_model *model, int64_t width, bool intercept,
                               ol_error *err) {
  ol_problem *whole = &model->whole.base;
  ol_design_init(&model->design, model->terms.data->fields, width, intercept);
  model->terms.first_field = 1;
  model->whole.model = model;
  model->whole.rows.count = whole->rows;
  model->batch = (ol_linear_rows){{&batch_kind, whole->size, .dtype = whole->dtype}, model};
  whole->intercepts = intercept ? width : 0;
  whole->hessian_work = ol_design_gram_work(&model->design) * (double)(width * (width + 1)) / 2;
  return ol_design_prepare(&model->design, err);
}
