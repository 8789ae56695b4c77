/* The Hessian at `here` in a basis of its eigenvectors: all of them, or those of its projection on
 * a Krylov space that starts at the gradient. */
#pragma once

#include "linalg/lanczos.h"
#include "solve/method.h"

/* The size of the Krylov space, unless `memory` gives it. */
enum { OL_KRYLOV_MEMORY = 40 };

typedef struct {
  int64_t count;
  const double *values; /* ascending */
  double *parts;        /* the gradient's coordinates */
  double *vectors;      /* in rows; NULL in the Krylov form */
  double *dense_values, *weights, *tangent;
  ol_lanczos lanczos;
  ol_scratch scratch;
} ol_eigenbasis;

/* A `memory` of 0 asks for all eigenvectors. */
ol_status ol_eigenbasis_start(ol_run *run, ol_eigenbasis *basis, int64_t memory, ol_error *err);
void ol_eigenbasis_release(ol_eigenbasis *basis);

/* `last`, if not NULL, takes the place of the last Krylov vector. A Hessian that is not finite ends
 * the run. */
ol_status ol_eigenbasis_update(ol_run *run, ol_eigenbasis *basis, const double *last,
                               ol_error *err);

/* Writes -(H + damping I)^-1 g, or that with |H|, leaving out the directions in which the matrix is
 * singular. Gives the decrease of the quadratic model. */
double ol_eigenbasis_step(const ol_run *run, ol_eigenbasis *basis, double damping, bool absolute,
                          double *step);
