/* Matrix Market files: the coordinate format is a sparse matrix, and the array format a tensor. */
#pragma once

#include "core/sparse.h"
#include "core/tensor.h"
#include "io/input.h"

#include <stdio.h>

bool ol_is_market(const ol_input *in);
/* Fills in one of the two. The caller releases them, after a failure too. */
ol_status ol_market_parse(ol_input *in, ol_tensor *dense, ol_sparse **sparse, ol_error *err);

/* Two ol_writers. A vector is written as one column. */
ol_status ol_market_write_dense(FILE *file, const void *tensor, ol_error *err);
ol_status ol_market_write_sparse(FILE *file, const void *sparse, ol_error *err);
