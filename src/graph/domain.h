/* Whether a function can leave its domain without its gradient showing it, as log(-1) does. */
#pragma once

#include "graph/graph.h"

/* True if, at these values of the numbers, a finite gradient at a finite point means a finite
 * value, short of overflow. In doubt, false. */
bool ol_gradient_shows_domain(const ol_graph *g);
