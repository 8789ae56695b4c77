#pragma once

#include "bind/point.h"
#include "curvature/classify.h"

/* Pushes a table with copies of the fields, which prints as one line. */
void olb_push_classification(lua_State *L, const olb_layout *layout,
                             const ol_classification *classification);
