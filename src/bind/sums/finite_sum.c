/* The oracle of ol.finite_sum. */
#include "problem/finite_sum.h"
#include "bind/module.h"
#include "bind/problem.h"
#include "bind/sums/dataset.h"

typedef struct {
  ol_finite_sum sum;
  olb_loss_host host;
} hosted_sum;

static int l_finite_sum_oracle(lua_State *L) {
  enum { PROBLEM = 1, X, LAYOUT };
  const void *x = olb_push_flat_start(L, X, LAYOUT);
  hosted_sum *self = olb_new_oracle(L, &ol_finite_sum_kind, sizeof *self, PROBLEM, LAYOUT);
  self->host.owner = &self->sum.base;
  olb_host_terms(L, PROBLEM, &self->sum.terms, &self->host);
  olb_check_first_block(L, &self->sum.terms, x);
  return 1;
}

void olb_open_finite_sums(lua_State *L) {
  static const luaL_Reg functions[] = {{"finite_sum_oracle", l_finite_sum_oracle}, {0}};
  olb_add_functions(L, "internal", functions, OLB_HAS_EFFECTS);
}
