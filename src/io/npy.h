/* NumPy's .npy: versions 1 to 3 are read, and version 1 is written. */
#pragma once

#include "core/tensor.h"
#include "io/input.h"

#include <stdio.h>

bool ol_is_npy(const ol_input *in);
/* The caller releases `out`, after a failure too. */
ol_status ol_npy_parse(ol_input *in, ol_tensor *out, ol_error *err);

/* Takes the next piece of a file; false on failure, with errno set. */
typedef bool ol_sink(void *context, const void *bytes, size_t size);

int64_t ol_npy_size(const ol_tensor *t);
ol_status ol_npy_emit(const ol_tensor *t, ol_sink *sink, void *context, ol_error *err);

/* An ol_writer whose content is a tensor. */
ol_status ol_npy_write(FILE *file, const void *tensor, ol_error *err);
