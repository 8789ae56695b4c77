#include "bind/curvature/report.h"

#include "bind/problems/prox.h"
#include "linalg/dense.h"

#include <stdarg.h>
#include <stdio.h>

static ol_status apply_hessian(void *context, const double *v, double *product, ol_error *err) {
  const olb_subject *subject = context;
  return ol_hvp(subject->problem, subject->x, v, product, err);
}

/* A product that the user wrote may be wrong. Only recordings have a third derivative. */
static void check_products(lua_State *L, olb_subject *subject) {
  ol_operator hessian = {subject->problem->size, apply_hessian, subject, 0};
  ol_error err;
  if (subject->problem->kind->hvp && !subject->problem->kind->third)
    olb_check(L, ol_check_operator("the Hessian", &hessian, &err), &err);
}

olb_subject olb_check_subject(lua_State *L, const ol_option *options, void *values) {
  lua_settop(L, 3);
  olb_read_options(L, 3, options, values);
  olb_subject subject = {.layout = olb_push_layout(L, 2)};
  int64_t n = subject.layout->size;
  subject.x = ol_tensor_data(olb_push_flat(L, subject.layout, 2, "the point", OL_FLOAT64));
  ol_error err;
  olb_check(L, ol_check_finite("the point", n, 1, subject.x, &err), &err);
  subject.problem = olb_push_oracle(L, 1, 2, 4);
  subject.prox = olb_push_prox_option(L, 3, 1, 4, subject.problem->intercepts);
  olb_enter(L);
  check_products(L, &subject);
  return subject;
}

static void release_site(void *site) { ol_site_close(site); }

ol_site *olb_push_site(lua_State *L, const olb_subject *subject) {
  static const olb_class site_class = {
      .name = "site", .size = sizeof(ol_site), .release = release_site};
  ol_site *site = olb_push_object(L, &site_class);
  ol_error err;
  ol_status status = ol_site_open(subject->problem, subject->x, subject->prox, site, &err);
  if (status == OL_OK && isnan(site->grad_norm))
    status = ol_fail(&err, OL_INVALID, "the %s is not finite at this point",
                     isfinite(site->value) ? "gradient" : "value");
  olb_check(L, status, &err);
  return site;
}

void olb_report_number(lua_State *L, const char *name, double value) {
  if (!isnan(value))
    olb_set_number(L, name, value);
}

void olb_report_count(lua_State *L, const char *name, int64_t value) {
  if (value >= 0)
    olb_set_integer(L, name, value);
}

void olb_report_vector(lua_State *L, const char *name, int64_t count, const double *values) {
  if (!values)
    return;
  olb_push_doubles(L, OL_VECTOR_SHAPE(count), values);
  lua_setfield(L, -2, name);
}

static int l_summary(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(1));
  return 1;
}

void olb_report_summary(lua_State *L, const char *format, ...) {
  char text[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  lua_createtable(L, 0, 1);
  lua_pushstring(L, text);
  lua_pushcclosure(L, l_summary, 1);
  lua_setfield(L, -2, "__tostring");
  lua_setmetatable(L, -2);
}
