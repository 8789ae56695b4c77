/* Newton steps along the face of a set or penalty that first-order steps have reached: the surface
 * of a ball or sphere, a side of a simplex, the groups that are not 0. They remove the
 * ill-conditioning, and leave it to the first-order steps to change the face and to judge the end.
 */
#pragma once

#include "linalg/subproblem.h"
#include "solve/method.h"

typedef struct {
  double radius;    /* 0 before the first step of a series */
  double predicted; /* the decrease that the last step promised */
} ol_face_newton;

/* From a `here` that is evaluated. Advances the run, unless no step gives a better point. */
ol_status ol_face_newton_step(ol_run *run, ol_face_newton *method, bool *moved, ol_error *err);
