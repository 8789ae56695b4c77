/* Matrix products, on BLAS. Matrices are row-major, and `ld` is the distance between rows. */
#pragma once

#include "kernels/matrix_vector.h"

/* C = op(A) op(B), or C += that, where op(A) is m by k and op(B) is k by n. `dtype` is float64 or
 * float32, sizes are below 2^31, and C overlaps neither input. It spreads large products over the
 * threads, allocates nothing, and may be called inside a parallel loop. */
void ol_gemm(ol_dtype dtype, bool transpose_a, bool transpose_b, int64_t m, int64_t n, int64_t k,
             const void *a, int64_t lda, const void *b, int64_t ldb, bool accumulate, void *c,
             int64_t ldc);

/* Whether ol_gemm would compute this product, without accumulating, by ol_multiply_sides. If so, it
 * is added to `job`, whose other side is left as it is. */
bool ol_as_side(bool transpose_a, bool transpose_b, int64_t m, int64_t n, int64_t k, const void *a,
                int64_t lda, const void *b, int64_t ldb, void *c, int64_t ldc,
                ol_matrix_vector *job);
