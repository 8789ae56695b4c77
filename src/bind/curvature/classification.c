#include "bind/curvature/classification.h"

#include "bind/curvature/report.h"
#include "bind/module.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
  char text[128];
} phrase;

static phrase count_directions(int64_t count, const char *sort) {
  phrase out;
  if (count < 0)
    snprintf(out.text, sizeof out.text, "at least one %s direction", sort);
  else if (count == 1)
    snprintf(out.text, sizeof out.text, "one %s direction", sort);
  else
    snprintf(out.text, sizeof out.text, "%" PRId64 " %s directions", count, sort);
  return out;
}

static phrase describe_evidence(const ol_classification *c) {
  phrase out = {""};
  if (c->kind == OL_POINT_NONSTATIONARY)
    snprintf(out.text, sizeof out.text, "gradient norm %.3g", c->grad_norm);
  else if (c->note)
    snprintf(out.text, sizeof out.text, "%s", c->note);
  else if (c->order == 3)
    snprintf(out.text, sizeof out.text, "a cubic term leads downhill");
  else if (c->kind == OL_POINT_SADDLE)
    out = count_directions(c->index, "negative");
  else if (c->kind == OL_POINT_DEGENERATE)
    out = count_directions(c->nullity, "flat");
  else if (c->free_count == 0)
    snprintf(out.text, sizeof out.text, "no variable is free to move");
  else
    snprintf(out.text, sizeof out.text, "all directions curve %s",
             c->kind == OL_POINT_MINIMUM ? "up" : "down");
  return out;
}

static phrase describe_range(const ol_classification *c) {
  phrase out = {""};
  if (c->free_count == 1 && !isnan(c->lambda_min))
    snprintf(out.text, sizeof out.text, ", eigenvalue %.4g", c->lambda_min);
  else if (!isnan(c->lambda_min) && !isnan(c->lambda_max))
    snprintf(out.text, sizeof out.text, ", eigenvalues %.4g to %.4g", c->lambda_min, c->lambda_max);
  else if (!isnan(c->lambda_min))
    snprintf(out.text, sizeof out.text, ", least eigenvalue %.4g", c->lambda_min);
  return out;
}

void olb_push_classification(lua_State *L, const olb_layout *layout,
                             const ol_classification *classification) {
  const ol_classification *c = classification;
  lua_createtable(L, 0, 12);
  olb_set_string(L, "kind", ol_point_kind_names[c->kind]);
  olb_set_string(L, "note", c->note);
  olb_report_count(L, "order", c->order);
  olb_set_boolean(L, "second_order", c->second_order);
  olb_report_count(L, "index", c->index);
  olb_report_count(L, "nullity", c->nullity);
  olb_report_number(L, "delta", c->delta);
  olb_report_number(L, "lambda_min", c->lambda_min);
  olb_report_number(L, "lambda_max", c->lambda_max);
  olb_report_number(L, "grad_norm", c->grad_norm);
  olb_report_vector(L, "eigenvalues", c->free_count, c->eigenvalues);
  if (c->direction) {
    olb_push_point(L, layout, OL_FLOAT64, c->direction);
    lua_setfield(L, -2, "direction");
  }
  olb_report_summary(L, "%s: %s%s", ol_point_kind_names[c->kind], describe_evidence(c).text,
                     describe_range(c).text);
}

static void release_classification(void *self) { ol_classification_release(self); }

static int l_classify(lua_State *L) {
  static const olb_class holder = {.name = "classification",
                                   .size = sizeof(ol_classification),
                                   .release = release_classification};
  static const ol_option rows[] = {OL_REAL(ol_classify_options, tol, NAN, OL_LIMIT),
                                   OL_REAL(ol_classify_options, delta, NAN, OL_NON_NEGATIVE),
                                   OL_BOOLEAN(ol_classify_options, matrix_free, false),
                                   OL_INTEGER(ol_classify_options, max_products, 0, OL_POSITIVE),
                                   OL_OTHER("set"),
                                   OL_OTHER("prox"),
                                   {0}};
  ol_classify_options options = OL_CLASSIFY_DEFAULTS;
  olb_subject subject = olb_check_subject(L, rows, &options);
  options.prox = subject.prox;
  ol_classification *result = olb_push_object(L, &holder);
  ol_error err;
  OLB_CHECK_LONG(L, ol_classify(subject.problem, subject.x, &options, result, &err), &err);
  if (result->not_finite && result->kind != OL_POINT_NONSTATIONARY)
    olb_error(L, "%s at this point, so it cannot be classified", result->note);
  olb_push_classification(L, subject.layout, result);
  ol_classification_release(result);
  return 1;
}

void olb_open_classify(lua_State *L) {
  static const luaL_Reg functions[] = {{"classify", l_classify}, {0}};
  olb_add_functions(L, NULL, functions, OLB_HAS_EFFECTS);
}
