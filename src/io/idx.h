/* IDX, the format of MNIST. */
#pragma once

#include "core/tensor.h"
#include "io/input.h"

bool ol_is_idx(const ol_input *in);
ol_status ol_idx_parse(ol_input *in, ol_tensor *out, ol_error *err);
