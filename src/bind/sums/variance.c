/* ol.gradient_variance. */
#include "bind/interrupt.h"
#include "bind/module.h"
#include "bind/problem.h"
#include "problem/batch.h"

static int l_gradient_variance(lua_State *L) {
  enum { PROBLEM = 1, X, LAYOUT };
  lua_settop(L, X);
  const olb_layout *layout = olb_push_layout(L, X);
  ol_problem *problem = olb_push_oracle(L, PROBLEM, X, LAYOUT);
  if (!ol_has_batches(problem))
    olb_type_error(L, PROBLEM, "a finite sum or a stream");
  const double *x = ol_tensor_data(olb_push_flat(L, layout, X, "x", OL_FLOAT64));
  double variance;
  ol_error err;
  olb_check(L, ol_gradient_variance(problem, x, &variance, &err), &err);
  lua_pushnumber(L, variance);
  return 1;
}

void olb_open_gradient_variance(lua_State *L) {
  static const luaL_Reg functions[] = {{"gradient_variance", l_gradient_variance}, {0}};
  olb_add_functions(L, NULL, functions, OLB_HAS_EFFECTS);
}
