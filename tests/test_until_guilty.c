/* The inner run of agd_guilty, against step counts from an independent implementation. */
#include "methods/parts/until_guilty.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* quartic x^4 / 4 + (first x^2 + second y^2) / 2 */
typedef struct {
  ol_problem base;
  double quartic, first, second;
} polynomial;

static ol_status value(ol_problem *self, const double *x, double *f, ol_error *err) {
  (void)err;
  const polynomial *p = (const polynomial *)self;
  *f = p->quartic * pow(x[0], 4) / 4 + (p->first * x[0] * x[0] + p->second * x[1] * x[1]) / 2;
  return OL_OK;
}

static ol_status gradient(ol_problem *self, const double *x, double *f, double *g, ol_error *err) {
  const polynomial *p = (const polynomial *)self;
  g[0] = p->quartic * pow(x[0], 3) + p->first * x[0];
  g[1] = p->second * x[1];
  return f ? value(self, x, f, err) : OL_OK;
}

static const ol_problem_kind kind = {.value = value, .gradient = gradient};

static ol_trial run(polynomial *p, double x, double smoothness, double convexity) {
  p->base = (ol_problem){.kind = &kind, .size = 2, .epsilon = 0x1p-52};
  ol_trial trial = {
      .problem = &p->base, .smoothness = smoothness, .convexity = convexity, .tolerance = 1e-6};
  double start[] = {x, 1}, f, g[2];
  ol_error err;
  assert_int_equal(gradient(&p->base, start, &f, g, &err), OL_OK);
  assert_int_equal(ol_trial_run(&trial, start, f, g, &err), OL_OK);
  return trial;
}

static void a_convex_function_is_solved_at_the_accelerated_rate(void **state) {
  (void)state;
  const int steps[] = {44, 158, 519};
  for (int i = 0; i < OL_COUNT(steps); i++) {
    polynomial bowl = {.first = 1, .second = pow(10, i + 1)};
    ol_trial trial = run(&bowl, 1, bowl.second, 1);
    assert_int_equal(trial.end, OL_TRIAL_SOLVED);
    assert_int_equal(trial.steps, steps[i]);
    ol_trial_release(&trial);
  }
}

static void a_double_well_is_found_guilty(void **state) {
  (void)state;
  polynomial well = {.quartic = 1, .first = -1, .second = 1};
  ol_trial trial = run(&well, 0.001, 11, 0.5);
  assert_int_equal(trial.end, OL_TRIAL_ALARM);
  assert_int_equal(trial.steps, 29);
  int witnesses = 0;
  for (int64_t index = 0; index < 2 * trial.steps; index++)
    witnesses += ol_trial_witness(&trial, index).concavity > -0.5;
  assert_true(witnesses > 0);
  ol_trial_release(&trial);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_convex_function_is_solved_at_the_accelerated_rate),
      cmocka_unit_test(a_double_well_is_found_guilty),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
