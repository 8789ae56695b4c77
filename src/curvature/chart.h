/* An objective on a face, as a problem without constraints. Its unknowns are orthonormal
 * coordinates of the tangent space, and it bends with a sphere, so its derivatives of every order
 * are those on the face. */
#pragma once

#include "curvature/face.h"
#include "problem/problem.h"

typedef struct {
  ol_problem problem; /* give it to ol_problem_release */
  ol_problem *whole;
  const ol_face *face;
  const double *x;
  double *origin; /* the coordinates of x */
  int64_t *kept;  /* the variable that each coordinate stands for */
  double *mirror; /* reflects the normal onto the one free variable that has no coordinate */

  /* At the coordinates last used. */
  double *at, *offset, *point, *gradient;
  double cosine, push; /* of the angle travelled; the gradient along the normal */
  bool has_gradient;

  double *lifted, *product, *hessian;
} ol_chart;

/* `face` and `x` must outlive the chart. */
ol_status ol_chart_open(ol_problem *whole, const double *x, const ol_face *face, ol_chart *chart,
                        ol_error *err);

/* The tangent vector at x that has the coordinates v. */
void ol_chart_tangent(const ol_chart *chart, const double *v, double *tangent);
/* The point that has the coordinates z. It is good until the chart is next used. */
const double *ol_chart_point(ol_chart *chart, const double *z);
