/* Sorting along one dimension. The order is ascending, with -0 before 0 and NaN last. */
#pragma once

#include "core/copy.h"

/* `out` is dense, and has the shape of `in`. These grow `*room` as ol_reserve does. */

ol_status ol_sort_along(const ol_elements *in, int dim, void *out, void **room, ol_error *err);

/* For each place in the sorted array, the position in `in`, row-major and from 1, of the element
 * that comes there. Equal elements keep their order. */
ol_status ol_rank_along(const ol_elements *in, int dim, int64_t *out, void **room, ol_error *err);
