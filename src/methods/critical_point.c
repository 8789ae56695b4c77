/* Levenberg-Marquardt on the equation g = 0: the step minimizes |g + H s|^2 + mu |s|^2, and is
 * taken if |g| falls. A small problem uses the eigenvectors of H, a large one a Lanczos basis from
 * g. */
#include "methods/critical_point.h"

#include "curvature/site.h"
#include "kernels/vector.h"
#include "linalg/lanczos.h"
#include "linalg/product.h"
#include "solve/sphere.h"

enum { LARGEST_DENSE = 400, BASIS = 64, LONG_BASIS = 32, RAISES = 40, DROPS = 8 };
static const double FIRST_DAMPING = 1e-2, FORCING = 1e-3;

typedef struct {
  double damping; /* mu, over the square of H's norm */
  ol_site site;
  ol_lanczos lanczos;
  ol_scratch scratch;
  /* Along row i of `modes`, the step is -pulls[i] / (squares[i] + damping). */
  int64_t count;
  double *modes, *squares, *pulls, *moves, *step;
} seeker;

static void seeker_release(void *self) {
  seeker *method = self;
  ol_site_close(&method->site);
  ol_lanczos_free(&method->lanczos);
  ol_scratch_free(&method->scratch);
}

static ol_status seeker_start(ol_run *run, void *self, ol_error *err) {
  seeker *method = self;
  if (run->has_lr || run->settings.output != OL_OUTPUT_LAST || !isnan(run->settings.target))
    return ol_fail(err, OL_INVALID, "the options 'lr', 'output' and 'target' are for minimizing");
  int64_t count = run->n <= LARGEST_DENSE ? run->n : run->n > 400000 ? LONG_BASIS : BASIS;
  method->damping = FIRST_DAMPING;
  ol_run_keep(run, "damping", OL_FLOAT64, 1, &method->damping);
  method->modes = ol_pool_doubles(&run->pool, count * count);
  method->squares = ol_pool_doubles(&run->pool, count);
  method->pulls = ol_pool_doubles(&run->pool, count);
  method->moves = ol_pool_doubles(&run->pool, 2 * count);
  method->step = ol_pool_doubles(&run->pool, run->n);
  return run->n <= LARGEST_DENSE ? OL_OK : ol_lanczos_init(&method->lanczos, run->n, count, err);
}

static ol_status model_by_hessian(seeker *method, ol_error *err) {
  const ol_site *site = &method->site;
  int64_t n = method->count = site->size;
  OL_TRY(ol_hessian(site->problem, site->x, method->modes, err));
  if (!ol_all_finite(n * n, method->modes))
    return ol_fail(err, OL_NUMERIC, "the Hessian is not finite");
  OL_TRY(ol_eigh_rows(n, method->modes, method->squares, method->modes, &method->scratch, err));
  double norm = ol_max_abs(n, method->squares);
  for (int64_t i = 0; i < n; i++) {
    double value = norm > 0 ? method->squares[i] / norm : 0;
    method->squares[i] = value * value;
    method->pulls[i] = value == 0 ? 0 : value * ol_dot(n, method->modes + i * n, site->g) / norm;
  }
  return OL_OK;
}

/* Grows the basis until MINRES's residual, 1 / |p| for the Lanczos polynomials p at 0, is small. */
static ol_status grow_basis(ol_lanczos *lanczos, ol_error *err) {
  double *p = lanczos->spare;
  p[0] = 1;
  while (lanczos->has_next && lanczos->count < lanczos->capacity &&
         FORCING * ol_norm(lanczos->count + 1, p) < 1) {
    OL_TRY(ol_lanczos_step(lanczos, err));
    p[lanczos->count] = -ol_dot(lanczos->count, lanczos->column, p) / lanczos->beta;
  }
  return OL_OK;
}

static ol_status model_by_products(seeker *method, ol_error *err) {
  ol_lanczos *lanczos = &method->lanczos;
  ol_site_hessian binding = {&method->site, 1, 0};
  ol_operator hessian = ol_site_operator(&binding);
  ol_lanczos_reset(lanczos, &hessian);
  ol_lanczos_offer(lanczos, method->site.g);
  OL_TRY(grow_basis(lanczos, err));
  int64_t k = method->count = lanczos->norm > 0 ? lanczos->count : 0;
  if (k == 0)
    return OL_OK;
  double *t = lanczos->coordinates, beta = lanczos->beta / lanczos->norm;
  ol_scale(k * k, 1 / lanczos->norm, lanczos->projection, t);
  ol_gemm(OL_FLOAT64, false, true, k, k, k, t, k, t, k, false, method->modes, k);
  method->modes[k * k - 1] += beta * beta;
  OL_TRY(ol_eigh_rows(k, method->modes, method->squares, method->modes, &method->scratch, err));
  for (int64_t i = 0; i < k; i++)
    method->pulls[i] = ol_dot(k, method->modes + i * k, t) * method->site.grad_norm / lanczos->norm;
  return OL_OK;
}

static void place_trial(ol_run *run, seeker *method, double damping) {
  ol_site *site = &method->site;
  int64_t k = method->count;
  double *combined = method->lanczos.basis ? method->moves + k : method->step;
  for (int64_t i = 0; i < k; i++)
    method->moves[i] = -method->pulls[i] / (fmax(method->squares[i], 0) + damping);
  ol_gemm(OL_FLOAT64, false, false, 1, k, k, method->moves, k, method->modes, k, false, combined,
          k);
  if (method->lanczos.basis && k > 0)
    ol_lanczos_combine(&method->lanczos, combined, method->step);
  ol_combine(site->size, 1, site->x, k > 0, method->step, method->step);
  ol_copy(run->n, run->prox ? ol_chart_point(&site->chart, method->step) : method->step,
          run->trial.x);
}

typedef enum { WORSE, BETTER, SAME_POINT } verdict;

static ol_status try_damping(ol_run *run, seeker *method, double damping, verdict *out,
                             ol_error *err) {
  place_trial(run, method, damping);
  *out = ol_trial_differs(run, &run->here) ? WORSE : SAME_POINT;
  if (*out == SAME_POINT || !ol_all_finite(run->n, run->trial.x))
    return OL_OK;
  ol_project(run->prox, run->trial.x, NULL);
  run->trial.evaluated = false;
  OL_TRY(ol_run_evaluate(run, &run->trial, err));
  double before = run->here.grad_norm;
  OL_TRY(ol_run_residual(run, &run->trial, 1, method->step, err));
  double after = ol_norm(run->n, method->step);
  if (isfinite(run->trial.f) && after < (1 - 1e-9) * before) {
    *out = BETTER;
    method->damping = fmax(damping / (after < before / 2 ? 10 : 3), 1e-200);
  }
  return OL_OK;
}

/* More damping is the usual cure. But damping also stifles the directions of least curvature, where
 * all of the gradient may lie, so less is tried before giving up. */
static ol_status search(ol_run *run, seeker *method, verdict *out, ol_error *err) {
  double damping = method->damping;
  OL_TRY(try_damping(run, method, damping, out, err));
  for (int raise = 0; raise < RAISES && *out == WORSE; raise++) {
    damping *= raise < 4 ? 4 : 4 * raise;
    OL_TRY(try_damping(run, method, damping, out, err));
  }
  damping = method->damping;
  for (int drop = 1; drop <= DROPS && *out != BETTER; drop++)
    OL_TRY(try_damping(run, method, damping * pow(10, -drop * drop), out, err));
  return OL_OK;
}

static ol_status seeker_step(ol_run *run, void *self, ol_error *err) {
  seeker *method = self;
  ol_site_close(&method->site);
  OL_TRY(ol_site_open(run->problem, run->here.x, run->prox, &method->site, err));
  ol_status status =
      method->lanczos.basis ? model_by_products(method, err) : model_by_hessian(method, err);
  if (status == OL_NUMERIC) {
    ol_run_finish(run, OL_NONFINITE, "hessian", "%.400s", err->message);
    return OL_OK;
  }
  OL_TRY(status);
  verdict outcome;
  OL_TRY(search(run, method, &outcome, err));
  if (outcome != BETTER)
    return ol_run_give_up(run, "the gradient's norm is at a local minimum", err);
  ol_run_advance(run, true);
  return OL_OK;
}

const ol_method ol_method_critical_point = {
    .name = "critical_point",
    .flags = OL_TAKES_SPHERE,
    .size = sizeof(seeker),
    .max_iter = 1000,
    .start = seeker_start,
    .step = seeker_step,
    .release = seeker_release,
};
