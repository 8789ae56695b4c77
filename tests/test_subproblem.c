/* Both subproblems, dense and by Krylov, against the conditions for a global minimum. */
#include "kernels/rng.h"
#include "kernels/vector.h"
#include "linalg/subproblem.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { LARGEST = 150, INSTANCES = 1000 };
typedef enum { EASY, CONVEX, HARD, NEARLY_HARD, SINGULAR, NO_GRADIENT, FAMILIES } family;

typedef struct {
  int64_t n;
  double h[LARGEST * LARGEST], g[LARGEST];
  double lowest, norm, length;
} instance;

static ol_status apply(void *context, const double *v, double *product, ol_error *err) {
  (void)err;
  const instance *p = context;
  for (int64_t i = 0; i < p->n; i++)
    product[i] = ol_dot(p->n, p->h + i * p->n, v);
  return OL_OK;
}

static double power_of_ten(ol_rng *rng, double low, double high) {
  return pow(10, low + (high - low) * ol_rng_uniform(rng));
}

/* Turns H and g by a random reflection. */
static void reflect(instance *p, ol_rng *rng) {
  int64_t n = p->n;
  double u[LARGEST], w[LARGEST];
  ol_rng_fill_normal(rng, n, u);
  ol_scale(n, sqrt(2) / ol_norm(n, u), u, u);
  ol_axpy(n, -ol_dot(n, u, p->g), u, p->g);
  apply(p, u, w, NULL);
  ol_axpy(n, -ol_dot(n, u, w) / 2, u, w);
  for (int64_t i = 0; i < n; i++)
    for (int64_t j = 0; j < n; j++)
      p->h[i * n + j] -= u[i] * w[j] + w[i] * u[j];
}

static void make(instance *p, family kind, int64_t n, double decades, ol_rng *rng) {
  double scale = power_of_ten(rng, -decades, decades);
  int64_t copies = 1 + (int64_t)ol_rng_below(rng, 3);
  double lowest = kind == SINGULAR ? 0 : power_of_ten(rng, -3, 0) * (kind == CONVEX ? 1 : -1);
  double faint = kind == NEARLY_HARD ? power_of_ten(rng, -16, -3) : 0;
  *p = (instance){.n = n, .lowest = scale * lowest, .norm = 4 * scale};
  p->length = power_of_ten(rng, -2, 3);
  for (int64_t i = 0; i < n; i++) {
    p->h[i * n + i] = scale * (lowest + (i < copies ? 0 : 0.01 + 2 * ol_rng_uniform(rng)));
    double share = kind == NO_GRADIENT ? 0 : i < copies && kind >= HARD ? faint : 1;
    p->g[i] = scale * share * ol_rng_normal(rng);
  }
  for (uint64_t turns = ol_rng_below(rng, 4); turns > 0; turns--)
    reflect(p, rng);
}

static void check(const instance *p, ol_subproblem *solver, bool cubic, double tolerance) {
  double s[LARGEST], r[LARGEST], sigma = p->norm / p->length;
  ol_step step;
  ol_error err;
  assert_int_equal(OL_OK, cubic ? ol_cubic_step(solver, sigma, s, &step, &err)
                                : ol_trust_region_step(solver, p->length, s, &step, &err));
  apply((void *)p, s, r, NULL);
  double norm = ol_norm(p->n, s), size = p->norm * norm + ol_norm(p->n, p->g);
  double value = ol_dot(p->n, p->g, s) + ol_dot(p->n, s, r) / 2;
  value += cubic ? sigma * norm * norm * norm / 3 : 0;
  ol_axpy(p->n, step.lambda, s, r);
  ol_axpy(p->n, 1, p->g, r);
  assert_true(step.converged);
  assert_true(ol_norm(p->n, r) <= tolerance * size);
  assert_true(step.lambda >= 0 && step.lambda + p->lowest >= -tolerance * p->norm);
  assert_true(fabs(step.value - value) <= tolerance * size * norm);
  if (cubic)
    assert_true(fabs(step.lambda - sigma * norm) <= 1e-12 * step.lambda);
  else if (step.lambda > 0)
    assert_true(fabs(norm - p->length) <= 1e-12 * p->length);
  else
    assert_true(norm <= p->length * (1 + 1e-12));
}

static void run_instances(bool dense, double decades, int count) {
  static instance p;
  ol_rng rng = ol_rng_seeded(dense);
  ol_error err;
  for (int i = 0; i < count; i++) {
    int64_t n = 1 + (int64_t)ol_rng_below(&rng, i % 7 == 0 ? LARGEST : 24);
    make(&p, i % FAMILIES, n, decades, &rng);
    ol_subproblem *solver = ol_subproblem_new(n, &err);
    if (dense)
      ol_subproblem_set_dense(solver, p.h, p.g);
    else
      ol_subproblem_set_operator(solver, &(ol_operator){n, apply, &p, 0}, p.g,
                                 &(ol_krylov_options){.tolerance = 1e-11, .global = true});
    /* The later steps reuse what the earlier ones learned. */
    for (int repeat = 0; repeat < 3; repeat++) {
      check(&p, solver, (i / FAMILIES + repeat) % 2, dense ? 1e-13 : 1e-10);
      p.length *= repeat ? 100 : 0.1;
    }
    ol_subproblem_free(solver);
  }
}

static void dense_steps_are_global_minima(void **state) {
  (void)state;
  run_instances(true, 12, INSTANCES);
}

static void krylov_steps_are_global_minima(void **state) {
  (void)state;
  run_instances(false, 12, INSTANCES);
}

static void extreme_scales_neither_overflow_nor_underflow(void **state) {
  (void)state;
  run_instances(true, 280, INSTANCES / 4);
}

/* With H = D A D and lambda known in advance, g = -(H + lambda I) s makes s the answer. */
static void badly_scaled_variables_keep_their_digits(void **state) {
  (void)state;
  static instance p;
  ol_rng rng = ol_rng_seeded(5);
  ol_error err;
  for (int trial = 0; trial < 200; trial++) {
    int64_t n = 2 + trial % 30;
    double unit[LARGEST], expected[LARGEST], s[LARGEST];
    make(&p, CONVEX, n, 0, &rng);
    for (int64_t i = 0; i < n; i++) {
      unit[i] = i == 0 ? 1e-10 : i == 1 ? 1e10 : power_of_ten(&rng, -10, 10);
      expected[i] = (1 + ol_rng_uniform(&rng)) / unit[i];
    }
    for (int64_t i = 0; i < n * n; i++)
      p.h[i] *= unit[i / n] * unit[i % n];
    double lambda = 1e-20;
    apply(&p, expected, p.g, NULL);
    ol_combine(n, -1, p.g, -lambda, expected, p.g);
    ol_subproblem *solver = ol_subproblem_new(n, &err);
    ol_step step;
    ol_subproblem_set_dense(solver, p.h, p.g);
    assert_int_equal(OL_OK, ol_trust_region_step(solver, ol_norm(n, expected), s, &step, &err));
    for (int64_t i = 0; i < n; i++)
      assert_true(fabs(s[i] / expected[i] - 1) < 1e-9);
    ol_subproblem_free(solver);
  }
}

static void repeated_solves_allocate_nothing(void **state) {
  (void)state;
  static instance p;
  ol_rng rng = ol_rng_seeded(9);
  ol_error err;
  ol_subproblem *solver = ol_subproblem_new(40, &err);
  size_t held = 0;
  for (int i = 0; i < 12; i++) {
    make(&p, i % FAMILIES, 40, 1, &rng);
    ol_subproblem_set_dense(solver, p.h, p.g);
    check(&p, solver, false, 1e-13);
    assert_true(i == 0 || ol_memory_in_use() == held);
    held = ol_memory_in_use();
  }
  ol_subproblem_free(solver);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(dense_steps_are_global_minima),
      cmocka_unit_test(krylov_steps_are_global_minima),
      cmocka_unit_test(extreme_scales_neither_overflow_nor_underflow),
      cmocka_unit_test(badly_scaled_variables_keep_their_digits),
      cmocka_unit_test(repeated_solves_allocate_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
