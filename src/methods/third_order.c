/* Third-order optimization (Anandkumar and Ge, 2016): cubic steps, and steps along a direction in
 * which the third derivative T outweighs the curvature, which leave degenerate saddles. */
#include "core/clock.h"
#include "core/interrupt.h"
#include "kernels/vector.h"
#include "methods/cubic.h"
#include "methods/parts/eigenbasis.h"
#include "methods/parts/verdict.h"

/* T is measured on at most this many of the flattest eigenvectors: it takes a product a pair. */
#define MOST_DIRECTIONS 48
#define MOST_DRAWS 200
#define MOST_DOUBLINGS 48

typedef struct {
  ol_cubic cubic; /* first, so that its functions take this struct */
  double L1, L3;
  int64_t third_is_due, cubic_is_done;
  ol_eigenbasis basis;
  int64_t count;
  double *norms; /* entry k: the Frobenius norm of T on eigenvectors 0..k */
  double *product, *draw, *direction;
} third_order;

static const ol_option options[] = {
    OL_REAL(third_order, L1, NAN, OL_POSITIVE),
    OL_REAL(ol_cubic, L2, NAN, OL_POSITIVE),
    OL_REAL(third_order, L3, NAN, OL_POSITIVE),
    {0},
};

static ol_status start(ol_run *run, void *self, ol_error *err) {
  third_order *method = self;
  method->cubic.sigma = NAN;
  method->cubic.subproblem = OL_SUBPROBLEM_EXACT;
  method->count = ol_min(run->n, MOST_DIRECTIONS);
  method->norms = ol_pool_doubles(&run->pool, method->count);
  method->product = ol_pool_doubles(&run->pool, run->n);
  method->draw = ol_pool_doubles(&run->pool, run->n);
  method->direction = ol_pool_doubles(&run->pool, run->n);
  ol_run_keep(run, "third_is_due", OL_INT64, 1, &method->third_is_due);
  ol_run_keep(run, "cubic_is_done", OL_INT64, 1, &method->cubic_is_done);
  OL_TRY(ol_eigenbasis_start(run, &method->basis, 0, err));
  return ol_cubic_start(run, self, err);
}

static ol_status measure_norms(ol_run *run, third_order *method, bool *in_time, ol_error *err) {
  int64_t n = run->n;
  const double *vectors = method->basis.vectors;
  double *norms = method->norms;
  ol_fill(method->count, 0, norms);
  for (int64_t a = 0; a < method->count; a++)
    for (int64_t b = 0; b <= a; b++) {
      OL_TRY(ol_interrupt_check(err));
      *in_time = !(ol_clock() >= ol_run_deadline(run));
      if (!*in_time)
        return OL_OK;
      OL_TRY(ol_third(run->problem, run->here.x, vectors + a * n, vectors + b * n, method->product,
                      err));
      for (int64_t c = 0; c < method->count; c++) {
        double entry = ol_dot(n, vectors + c * n, method->product);
        norms[ol_max(a, c)] += (a == b ? 1 : 2) * entry * entry;
      }
    }
  double sum = 0;
  for (int64_t k = 0; k < method->count; k++) {
    sum += norms[k];
    norms[k] = sqrt(sum);
  }
  return OL_OK;
}

/* How many eigenvectors span the competitive subspace; 0 if it is empty or the gradient is large.
 */
static int64_t competitive_size(const ol_run *run, const third_order *method, double q, double l3) {
  for (int64_t k = method->count; k > 0; k--) {
    double c = method->norms[k - 1] / q;
    if (method->basis.values[k - 1] <= c * c / (12 * l3))
      return c > 0 && c >= cbrt(24 * run->here.grad_norm * l3 * l3) ? k : 0;
  }
  return 0;
}

/* Draws unit vectors u in that subspace until T(u, u, u) <= -enough, and keeps the best. */
static ol_status draw_direction(ol_run *run, third_order *method, int64_t size, double enough,
                                ol_error *err) {
  int64_t n = run->n;
  double best = -1, *u = method->draw;
  for (int draw = 0; draw < MOST_DRAWS && best < enough; draw++) {
    ol_fill(n, 0, u);
    for (int64_t k = 0; k < size; k++)
      ol_axpy(n, ol_rng_normal(run->rng), method->basis.vectors + k * n, u);
    ol_scale(n, 1 / ol_norm(n, u), u, u);
    OL_TRY(ol_third(run->problem, run->here.x, u, u, method->product, err));
    double cube = ol_dot(n, u, method->product);
    if (fabs(cube) > best) {
      best = fabs(cube);
      ol_scale(n, cube > 0 ? -1 : 1, u, method->direction);
    }
  }
  return OL_OK;
}

/* Without L3, the first step tried is as long as x, and L3 doubles until the promised fall comes.
 */
static ol_status third_step(ol_run *run, third_order *method, bool *moved, ol_error *err) {
  int64_t n = run->n;
  double q = 2 * pow((double)n, 1.5), l3 = method->L3;
  if (isnan(l3))
    l3 = method->norms[method->count - 1] / (q * fmax(ol_norm(n, run->here.x), 1));
  double rounding = 16 * run->problem->epsilon * fabs(run->here.f);
  for (int doubling = 0; doubling < MOST_DOUBLINGS && !*moved; doubling++, l3 *= 2) {
    int64_t size = competitive_size(run, method, q, l3);
    if (size == 0)
      break;
    double c = method->norms[size - 1] / q, length = c / l3, f;
    OL_TRY(draw_direction(run, method, size, c, err));
    ol_combine(n, 1, run->here.x, length, method->direction, run->trial.x);
    OL_TRY(ol_run_value(run, run->trial.x, &f, err));
    *moved = isfinite(f) && run->here.f - f > fmax(c * pow(length, 3) / 24, rounding);
  }
  if (*moved)
    ol_run_advance(run, false);
  return OL_OK;
}

/* The end of the cubic steps is only final once no third-order step helps either. */
static void postpone_verdict(ol_run *run, third_order *method) {
  if (run->outcome == OL_CONVERGED || run->outcome == OL_STALLED) {
    ol_run_resume(run);
    method->third_is_due = method->cubic_is_done = true;
  }
}

static ol_status step(ol_run *run, void *self, ol_error *err) {
  third_order *method = self;
  if (!method->third_is_due) {
    OL_TRY(ol_cubic_advance(run, self, err));
    method->third_is_due = !isnan(method->L3);
    postpone_verdict(run, method);
    return OL_OK;
  }
  bool moved = false, in_time = false, done = method->cubic_is_done;
  OL_TRY(ol_eigenbasis_update(run, &method->basis, NULL, err));
  if (run->outcome == OL_RUNNING)
    OL_TRY(measure_norms(run, method, &in_time, err));
  if (!in_time)
    return OL_OK;
  method->third_is_due = method->cubic_is_done = false;
  OL_TRY(third_step(run, method, &moved, err));
  if (moved)
    ol_progress_forget(&method->cubic.model.progress);
  if (moved || !done)
    return OL_OK;
  OL_TRY(ol_run_test_gradient(run, err));
  return run->outcome == OL_RUNNING ? ol_model_give_up(run, err) : OL_OK;
}

static ol_status test(ol_run *run, void *self, ol_error *err) {
  OL_TRY(ol_cubic_test(run, self, err));
  postpone_verdict(run, self);
  return OL_OK;
}

static void release(void *self) {
  ol_eigenbasis_release(&((third_order *)self)->basis);
  ol_cubic_release(self);
}

const ol_method ol_method_third_order = {
    .name = "third_order",
    .flags = OL_TAKES_NO_LR,
    .options = options,
    .size = sizeof(third_order),
    .start = start,
    .step = step,
    .test = test,
    .release = release,
};
