/* NumPy's .npz: a zip of .npy files, one for each named tensor. */
#pragma once

#include "io/bundle.h"
#include "io/input.h"

/* Fills an empty bundle with dense tensors, checksums checked. Free it after a failure too. */
ol_status ol_npz_load(const char *path, ol_bundle *bundle, ol_error *err);
/* Replaces the file atomically. */
ol_status ol_npz_save(const char *path, const ol_bundle *bundle, ol_error *err);

bool ol_is_npz(const ol_input *in);
ol_status ol_npz_parse(ol_input *in, ol_bundle *bundle, ol_error *err);
