#include "core/tensor.h"

#include "core/memory.h"

#include <stdatomic.h>
#include <string.h>

const char *const ol_dtype_names[] = {"float64", "float32", "int64", NULL};

static atomic_uint_fast64_t era;

uint64_t ol_begin_era(void) { return atomic_fetch_add_explicit(&era, 1, memory_order_relaxed) + 1; }

static ol_buffer *new_buffer(const ol_storage *storage, bool zero, ol_error *err) {
  size_t item_size = ol_dtype_size(storage->dtype);
  int64_t items = storage->size + (int64_t)(sizeof(ol_buffer) / item_size);
  ol_buffer *buffer = (zero ? ol_alloc_zero : ol_alloc)(items, item_size, err);
  if (buffer)
    buffer->references = 1;
  return buffer;
}

void ol_buffer_release(void *buffer) {
  if (buffer && --((ol_buffer *)buffer)->references == 0)
    ol_free(buffer);
}

ol_status ol_tensor_hollow(ol_dtype dtype, const ol_shape *shape, ol_tensor *out, ol_error *err) {
  out->storage = NULL;
  OL_TRY(ol_shape_check(shape, err));
  ol_storage *storage = ol_alloc(1, sizeof *storage, err);
  if (!storage)
    return OL_NO_MEMORY;
  *storage = (ol_storage){
      .references = 1,
      .size = ol_shape_size(shape),
      .born = atomic_load_explicit(&era, memory_order_relaxed),
      .dtype = dtype,
  };
  ol_window_set_dense(&out->window, shape, 0);
  out->storage = storage;
  return OL_OK;
}

static ol_status make(ol_dtype dtype, const ol_shape *shape, bool zero, ol_tensor *out,
                      ol_error *err) {
  OL_TRY(ol_tensor_hollow(dtype, shape, out, err));
  out->storage->buffer = new_buffer(out->storage, zero, err);
  if (out->storage->buffer)
    return OL_OK;
  ol_tensor_release(out);
  return OL_NO_MEMORY;
}

ol_status ol_tensor_new(ol_dtype dtype, const ol_shape *shape, ol_tensor *out, ol_error *err) {
  return make(dtype, shape, false, out, err);
}

ol_status ol_tensor_zeros(ol_dtype dtype, const ol_shape *shape, ol_tensor *out, ol_error *err) {
  return make(dtype, shape, true, out, err);
}

ol_status ol_tensor_freeze(const ol_tensor *t, ol_tensor *out, ol_error *err) {
  OL_TRY(ol_tensor_hollow(ol_tensor_dtype(t), OL_VECTOR_SHAPE(t->storage->size), out, err));
  out->storage->buffer = t->storage->buffer;
  out->storage->buffer->references++;
  out->window = t->window;
  return OL_OK;
}

ol_status ol_tensor_copy(const ol_tensor *t, ol_dtype dtype, ol_tensor *out, ol_error *err) {
  OL_TRY(ol_tensor_new(dtype, ol_tensor_shape(t), out, err));
  ol_status status = ol_tensor_read(t, dtype, ol_tensor_data(out), err);
  if (status != OL_OK)
    ol_tensor_release(out);
  return status;
}

ol_status ol_tensor_dense(const ol_tensor *t, ol_dtype dtype, ol_tensor *out, ol_error *err) {
  if (ol_tensor_dtype(t) != dtype || !ol_window_is_dense(&t->window))
    return ol_tensor_copy(t, dtype, out, err);
  ol_window dense = ol_window_dense(ol_tensor_shape(t), t->window.offset);
  *out = ol_tensor_view(t, &dense);
  return OL_OK;
}

void ol_storage_release(ol_storage *storage) {
  if (!storage || --storage->references > 0)
    return;
  if (storage->traced)
    storage->traced->release(storage->traced);
  ol_buffer_release(storage->buffer);
  ol_free(storage);
}

ol_status ol_tensor_will_write(const ol_tensor *t, ol_error *err) {
  ol_storage *storage = t->storage;
  if (storage->buffer->references > 1) {
    ol_buffer *own = new_buffer(storage, false, err);
    if (!own)
      return OL_NO_MEMORY;
    memcpy(own->data, storage->buffer->data, (size_t)storage->size * ol_dtype_size(storage->dtype));
    ol_buffer_release(storage->buffer);
    storage->buffer = own;
  }
  storage->version++;
  return OL_OK;
}

double ol_tensor_get(const ol_tensor *t, int64_t index) {
  const void *data = t->storage->buffer->data;
  int64_t position = ol_window_locate(&t->window, index);
  switch (ol_tensor_dtype(t)) {
  case OL_FLOAT32:
    return ((const float *)data)[position];
  case OL_INT64:
    return (double)((const int64_t *)data)[position];
  default:
    return ((const double *)data)[position];
  }
}
