/* NumPy's .npz: a zip of .npy files, one for each named tensor. */
#pragma once

#include "core/tensor.h"
#include "io/input.h"

typedef struct {
  char *name;
  ol_tensor tensor;
} ol_named_tensor;

/* It starts as {0}, and owns its names and a reference to each tensor. */
typedef struct {
  int64_t count;
  ol_named_tensor *items;
} ol_bundle;

/* Adds a view of `t`, or a copy of dense `data`, under a name that is not there yet. */
ol_status ol_bundle_add(ol_bundle *bundle, const char *name, const ol_tensor *t, ol_error *err);
ol_status ol_bundle_add_data(ol_bundle *bundle, const char *name, ol_dtype dtype,
                             const ol_shape *shape, const void *data, ol_error *err);
/* NULL if there is none. */
const ol_tensor *ol_bundle_find(const ol_bundle *bundle, const char *name);
void ol_bundle_free(ol_bundle *bundle);

/* Fills an empty bundle with dense tensors, checksums checked. Free it after a failure too. */
ol_status ol_npz_load(const char *path, ol_bundle *bundle, ol_error *err);
/* Replaces the file atomically. */
ol_status ol_npz_save(const char *path, const ol_bundle *bundle, ol_error *err);

bool ol_is_npz(const ol_input *in);
ol_status ol_npz_parse(ol_input *in, ol_bundle *bundle, ol_error *err);
