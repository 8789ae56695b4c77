#include "curvature/covariance.h"

#include "bind/curvature/report.h"
#include "bind/module.h"

#include <inttypes.h>

typedef struct {
  bool likelihood;
} settings;

/* Its upvalue is the summary's own __tostring. */
static int l_tostring(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_call(L, 0, 1);
  lua_pushliteral(L, "\n  stderr  ");
  olb_push_library(L, "optlua.values", "spell_point");
  lua_getfield(L, 1, "stderr");
  lua_call(L, 1, 1);
  lua_concat(L, 3);
  return 1;
}

static void add_errors_to_summary(lua_State *L) {
  lua_getmetatable(L, -1);
  lua_getfield(L, -1, "__tostring");
  lua_pushcclosure(L, l_tostring, 1);
  lua_setfield(L, -2, "__tostring");
  lua_pop(L, 1);
}

static int l_covariance(lua_State *L) {
  static const ol_option options[] = {OL_BOOLEAN(settings, likelihood, false), {0}};
  settings given;
  olb_subject subject = olb_check_subject(L, options, &given);
  int64_t n = subject.layout->size;
  if (subject.prox)
    olb_error(L, "covariance is for fits without a set, and this problem has one");
  if (!given.likelihood && !subject.problem->residual_count)
    olb_error(L, "covariance needs a problem from ol.least_squares, or a negative log-likelihood "
                 "and the option likelihood = true");
  ol_pool *pool = olb_push_pool(L);
  ol_covariance fit;
  ol_error err;
  ol_status status = given.likelihood
                         ? ol_likelihood_covariance(subject.problem, subject.x, pool, &fit, &err)
                         : ol_compute_covariance(subject.problem, subject.x, pool, &fit, &err);
  olb_check(L, status, &err);
  lua_createtable(L, 0, 5);
  olb_push_doubles(L, OL_MATRIX_SHAPE(n, n), fit.matrix);
  lua_setfield(L, -2, "covariance");
  olb_push_point(L, subject.layout, OL_FLOAT64, fit.errors);
  lua_setfield(L, -2, "stderr");
  olb_report_count(L, "dof", fit.dof);
  olb_report_count(L, "rank", fit.rank);
  olb_report_number(L, "residual_std", fit.residual_deviation);
  if (given.likelihood)
    olb_report_summary(L, "covariance of %" PRId64 " parameters from a likelihood: rank %" PRId64,
                       n, fit.rank);
  else
    olb_report_summary(L,
                       "covariance of %" PRId64 " parameters: rank %" PRId64 ", %" PRId64
                       " degrees of freedom, residual standard deviation %.6g",
                       n, fit.rank, fit.dof, fit.residual_deviation);
  add_errors_to_summary(L);
  ol_pool_free(pool);
  return 1;
}

void olb_open_covariance(lua_State *L) {
  static const luaL_Reg functions[] = {{"covariance", l_covariance}, {0}};
  olb_add_functions(L, NULL, functions, OLB_HAS_EFFECTS);
}
