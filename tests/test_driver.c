/* The driver, the vector helpers and the oracle's stand-ins, on an objective written in C. */
#include "kernels/dispatch.h"
#include "kernels/vector.h"
#include "methods/list.h"
#include "solve/driver.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { UNKNOWNS = 37 };

static void assert_near(double actual, double expected, double tolerance) {
  if (!(fabs(actual - expected) <= tolerance))
    fail_msg("expected %.17g, got %.17g", expected, actual);
}

/* The sum of exp(x[i]) - (i + 2) x[i], which is least at x[i] = log(i + 2). */
static ol_status value(ol_problem *self, const double *x, double *f, ol_error *err) {
  (void)err;
  *f = 0;
  for (int64_t i = 0; i < self->size; i++)
    *f += exp(x[i]) - (double)(i + 2) * x[i];
  return OL_OK;
}

static size_t most_memory;

static ol_status gradient(ol_problem *self, const double *x, double *f, double *g, ol_error *err) {
  most_memory = ol_memory_in_use() > most_memory ? ol_memory_in_use() : most_memory;
  for (int64_t i = 0; i < self->size; i++)
    g[i] = exp(x[i]) - (double)(i + 2);
  return f ? value(self, x, f, err) : OL_OK;
}

static void release(ol_problem *self) { (void)self; }

static const ol_problem_kind with_gradient = {
    .value = value, .gradient = gradient, .release = release};

static void start(ol_driver *driver, const char *name, ol_problem *problem, double *x0) {
  ol_error err;
  *problem = (ol_problem){.kind = &with_gradient, .size = UNKNOWNS, .epsilon = 0x1p-52};
  *driver = (ol_driver){.run.problem = problem, .method = ol_find_method(name)};
  driver->self = ol_pool_take(&driver->run.pool, 1, driver->method->size);
  ol_options_reset(driver->method->options, driver->self);
  ol_options_reset(ol_settings_options, &driver->run.settings);
  assert_int_equal(ol_driver_start(driver, x0, &err), OL_OK);
}

static void iterations_take_no_memory(void **state) {
  (void)state;
  const char *names[] = {"gd", "agd", "adam", "lbfgs"};
  for (int i = 0; i < OL_COUNT(names); i++) {
    ol_driver driver;
    ol_problem problem;
    ol_error err;
    double x0[UNKNOWNS] = {0};
    start(&driver, names[i], &problem, x0);
    size_t before = most_memory = ol_memory_in_use();
    assert_int_equal(ol_driver_run(&driver, 10000, &err), OL_OK);
    assert_true(driver.run.iteration > 10);
    assert_int_equal(most_memory, before);
    ol_driver_release(&driver);
    assert_int_equal(ol_memory_in_use(), 0);
  }
}

static void every_instruction_set_finds_the_minimum(void **state) {
  (void)state;
  ol_isa best = ol_active_isa;
  for (ol_active_isa = OL_BASELINE; ol_active_isa <= best; ol_active_isa++) {
    ol_driver driver;
    ol_problem problem;
    ol_error err;
    double x0[UNKNOWNS] = {0};
    start(&driver, "lbfgs", &problem, x0);
    assert_int_equal(ol_driver_run(&driver, 200, &err), OL_OK);
    assert_int_equal(driver.run.outcome, OL_CONVERGED);
    for (int i = 0; i < UNKNOWNS; i++)
      assert_near(driver.run.here.x[i], log(i + 2), 1e-13);
    ol_driver_release(&driver);
  }
  ol_active_isa = best;
}

static void vectors_of_every_length_and_scale(void **state) {
  (void)state;
  enum { LONGEST = 3 * OL_VECTOR_GRAIN + 5 };
  static double ones[LONGEST], counting[LONGEST];
  for (int64_t n = 1; n <= LONGEST; n = n < 80 ? n + 1 : n < LONGEST ? LONGEST : n + 1) {
    double count = (double)n;
    for (int64_t i = 0; i < n; i++)
      counting[i] = (double)-i;
    ol_fill(n, 1, ones);
    assert_near(ol_dot(n, ones, counting), -count * (count - 1) / 2, 0);
    assert_near(ol_max_abs(n, counting), count - 1, 0);
    for (int exponent = -1040; exponent <= 1000; exponent += 510) {
      ol_scale(n, ldexp(1, exponent), ones, counting);
      assert_near(ldexp(ol_norm(n, counting), -exponent), sqrt(count), 1e-9);
    }
    assert_true(ol_all_finite(n, counting));
    counting[n / 2] = INFINITY;
    assert_false(ol_all_finite(n, counting));
  }
}

static void stand_ins_match_the_derivatives(void **state) {
  (void)state;
  const ol_problem_kind values_only = {.value = value, .release = release};
  const struct {
    const ol_problem_kind *kind;
    double tolerance[3];
  } cases[] = {{&with_gradient, {0, 1e-9, 1e-5}}, {&values_only, {1e-10, 1e-6, 1e-2}}};
  const double x[] = {0.3, -1.2}, u[] = {1, -2}, v[] = {0.5, 1e-3};
  for (int k = 0; k < OL_COUNT(cases); k++) {
    ol_problem problem = {.kind = cases[k].kind, .size = 2, .epsilon = 0x1p-52};
    double g[2], hessian[4], third[2];
    ol_error err;
    assert_int_equal(ol_gradient(&problem, x, NULL, g, &err), OL_OK);
    assert_int_equal(ol_hessian(&problem, x, hessian, &err), OL_OK);
    assert_int_equal(ol_third(&problem, x, u, v, third, &err), OL_OK);
    for (int i = 0; i < 2; i++) {
      assert_near(g[i], exp(x[i]) - (i + 2), cases[k].tolerance[0]);
      assert_near(hessian[3 * i], exp(x[i]), cases[k].tolerance[1]);
      assert_near(hessian[1 + i], 0, cases[k].tolerance[1]);
      assert_near(third[i], exp(x[i]) * u[i] * v[i], cases[k].tolerance[2]);
    }
    ol_problem_release(&problem);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(iterations_take_no_memory),
                                     cmocka_unit_test(every_instruction_set_finds_the_minimum),
                                     cmocka_unit_test(vectors_of_every_length_and_scale),
                                     cmocka_unit_test(stand_ins_match_the_derivatives)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
