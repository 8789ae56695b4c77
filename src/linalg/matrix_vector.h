/* Products of a matrix of moderate width with vectors, on our own kernel. Threads share the rows,
 * so each finds the same part of the matrix in its cache whichever side the vector is on. */
#pragma once

#include "kernels/matrix_vector.h"

/* Whether ol_multiply_sides takes a matrix of this shape. ol_gemm then uses it too. */
bool ol_suits_both_sides(int64_t rows, int64_t columns);

/* The vectors are contiguous, and the results overlap nothing else. */
void ol_multiply_sides(ol_dtype dtype, const ol_matrix_vector *job);
