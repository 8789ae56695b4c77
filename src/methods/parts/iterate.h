/* Points that a method keeps or draws beside the run's own. */
#pragma once

#include "solve/method.h"

/* Points `point` at room of its own. */
void ol_iterate_take(ol_run *run, ol_iterate *point);
void ol_iterate_copy(int64_t n, const ol_iterate *from, ol_iterate *to);
/* Of a point that is evaluated. */
bool ol_iterate_is_finite(int64_t n, const ol_iterate *point);

/* The length that counts as a large move from `here`. */
double ol_size_of_x(const ol_run *run);
/* Writes a vector drawn uniformly from the sphere of this radius. */
void ol_draw_on_sphere(ol_run *run, double radius, double *v);
