/* What the curvature bindings share: their arguments, and the tables that they return. */
#pragma once

#include "bind/fields.h"
#include "bind/interrupt.h"
#include "bind/options.h"
#include "bind/problem.h"
#include "curvature/site.h"

/* The arguments (problem, x, options). */
typedef struct {
  const olb_layout *layout;
  ol_problem *problem;
  double *x;
  const ol_prox *prox; /* from the options `set` and `prox`, or the problem's own set; or NULL */
} olb_subject;

/* Reads them, and keeps what the pointers need on the stack. */
olb_subject olb_check_subject(lua_State *L, const ol_option *options, void *values);

/* Pushes the site of a subject. Raises if the value or the gradient is not finite there. */
ol_site *olb_push_site(lua_State *L, const olb_subject *subject);

/* These set a field of the table on top of the stack. NaN and -1 mean "not known", and set none. */
void olb_report_number(lua_State *L, const char *name, double value);
void olb_report_count(lua_State *L, const char *name, int64_t value);
void olb_report_vector(lua_State *L, const char *name, int64_t count, const double *values);

/* Makes the table on top of the stack print as this text. printf formats. */
void olb_report_summary(lua_State *L, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
