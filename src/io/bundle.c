#include "io/bundle.h"

#include "core/memory.h"

#include <string.h>

ol_named_tensor *ol_bundle_append(ol_bundle *bundle, const char *name, size_t length,
                                  ol_error *err) {
  if (ol_reserve(&bundle->items, bundle->count + 1, sizeof *bundle->items, err) != OL_OK)
    return NULL;
  char *copy = ol_alloc_zero((int64_t)length + 1, 1, err);
  if (!copy)
    return NULL;
  memcpy(copy, name, length);
  bundle->items[bundle->count] = (ol_named_tensor){.name = copy};
  return &bundle->items[bundle->count++];
}

ol_status ol_bundle_add(ol_bundle *bundle, const char *name, const ol_tensor *t, ol_error *err) {
  ol_named_tensor *item = ol_bundle_append(bundle, name, strlen(name), err);
  if (!item)
    return OL_NO_MEMORY;
  item->tensor = ol_tensor_view(t, &t->window);
  return OL_OK;
}

ol_status ol_bundle_add_data(ol_bundle *bundle, const char *name, ol_dtype dtype,
                             const ol_shape *shape, const void *data, ol_error *err) {
  ol_tensor t;
  OL_TRY(ol_tensor_new(dtype, shape, &t, err));
  ol_status status = ol_tensor_write(&t, dtype, data, err);
  if (status == OL_OK)
    status = ol_bundle_add(bundle, name, &t, err);
  ol_tensor_release(&t);
  return status;
}

const ol_tensor *ol_bundle_find(const ol_bundle *bundle, const char *name) {
  for (int64_t i = 0; i < bundle->count; i++)
    if (strcmp(bundle->items[i].name, name) == 0)
      return &bundle->items[i].tensor;
  return NULL;
}

void ol_bundle_free(ol_bundle *bundle) {
  for (int64_t i = 0; i < bundle->count; i++) {
    ol_free(bundle->items[i].name);
    ol_tensor_release(&bundle->items[i].tensor);
  }
  ol_free(bundle->items);
  *bundle = (ol_bundle){0};
}
