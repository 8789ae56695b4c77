/* ol.matrix_game. */
#include "games/matrix_game.h"

#include "bind/curvature/report.h"
#include "bind/interrupt.h"
#include "bind/module.h"
#include "bind/solve/solver.h"
#include "bind/tensors/sparse.h"

#include <inttypes.h>

static ol_payoff check_payoff(lua_State *L) {
  const ol_sparse *sparse = olb_test_sparse(L, 1);
  if (sparse)
    return (ol_payoff){sparse->rows, sparse->columns, .sparse = sparse};
  const ol_tensor *dense = olb_check_dense(L, 1, OL_FLOAT64);
  const ol_shape *shape = ol_tensor_shape(dense);
  if (shape->rank != 2)
    olb_error(L, "the payoffs must be a matrix, got shape %s", ol_shape_text(shape).text);
  return (ol_payoff){shape->dim[0], shape->dim[1], .dense = ol_tensor_data(dense)};
}

static double *add_strategy(lua_State *L, const char *name, int64_t choices) {
  double *strategy = ol_tensor_data(olb_new_tensor(L, OL_FLOAT64, OL_VECTOR_SHAPE(choices)));
  lua_setfield(L, -2, name);
  return strategy;
}

static int l_matrix_game(lua_State *L) {
  static const ol_option rows[] = {OL_REAL(ol_matrix_game_options, tol, NAN, OL_NON_NEGATIVE),
                                   OL_INTEGER(ol_matrix_game_options, max_iter, 100000, OL_LIMIT),
                                   {0}};
  lua_settop(L, 2);
  ol_matrix_game_options options;
  olb_read_options(L, 2, rows, &options);
  ol_payoff payoff = check_payoff(L);
  lua_newtable(L);
  ol_equilibrium found = {.x = add_strategy(L, "x", payoff.rows)};
  found.y = add_strategy(L, "y", payoff.columns);
  ol_error err;
  OLB_CHECK_LONG(L, ol_solve_matrix_game(&payoff, &options, &found, &err), &err);

  double gap = fmax(found.upper - found.lower, 0);
  const char *status = ol_outcome_names[found.converged                        ? OL_CONVERGED
                                        : found.iterations >= options.max_iter ? OL_BUDGET
                                                                               : OL_STALLED];
  olb_report_number(L, "value", found.value);
  olb_report_number(L, "gap", gap);
  olb_report_number(L, "pure_lower", found.pure_lower);
  olb_report_number(L, "pure_upper", found.pure_upper);
  olb_report_count(L, "iterations", found.iterations);
  olb_set_boolean(L, "converged", found.converged);
  lua_pushstring(L, status);
  lua_setfield(L, -2, "status");
  lua_pushstring(L, found.method);
  lua_setfield(L, -2, "method");
  olb_report_summary(L,
                     "%s: the %" PRId64 " by %" PRId64 " game has the value %.12g, with a gap of "
                     "%.3g; pure strategies give %.6g to %.6g",
                     status, payoff.rows, payoff.columns, found.value, gap, found.pure_lower,
                     found.pure_upper);
  return 1;
}

void olb_open_matrix_game(lua_State *L) {
  static const luaL_Reg functions[] = {{"matrix_game", l_matrix_game}, {0}};
  olb_add_functions(L, NULL, functions, OLB_HAS_EFFECTS);
}
