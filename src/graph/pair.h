/* A y and x' A, for one matrix and in one pass over it. */
#pragma once

#include "graph/op.h"

typedef enum { OL_NO_SIDE, OL_RIGHT_SIDE, OL_LEFT_SIDE } ol_side;

/* For a product that could be half of a pair: on which side of the matrix, as it is stored, the
 * vector is. `matrix` then gets numbers that are equal for the other half. */
ol_side ol_side_of(const ol_graph *g, ol_id id, int64_t matrix[3]);

/* Runs the two steps of a pair. */
void ol_run_pair(const ol_op_step steps[2], const ol_frame *frame);
