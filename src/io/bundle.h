/* Tensors by name: what an .npz file or a checkpoint holds. */
#pragma once

#include "core/tensor.h"

typedef struct {
  char *name;
  ol_tensor tensor;
} ol_named_tensor;

/* It starts as {0}, and owns its names and a reference to each tensor. */
typedef struct {
  int64_t count;
  ol_named_tensor *items;
} ol_bundle;

/* Adds an item with an empty tensor, or gives NULL for lack of memory. */
ol_named_tensor *ol_bundle_append(ol_bundle *bundle, const char *name, size_t length,
                                  ol_error *err);
/* Adds a view of `t`, or a copy of dense `data`, under a name that is not there yet. */
ol_status ol_bundle_add(ol_bundle *bundle, const char *name, const ol_tensor *t, ol_error *err);
ol_status ol_bundle_add_data(ol_bundle *bundle, const char *name, ol_dtype dtype,
                             const ol_shape *shape, const void *data, ol_error *err);
/* NULL if there is none. */
const ol_tensor *ol_bundle_find(const ol_bundle *bundle, const char *name);
void ol_bundle_free(ol_bundle *bundle);
