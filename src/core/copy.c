/* Copying and converting a tensor's elements. */
#include "core/memory.h"
#include "core/tensor.h"

#include <string.h>

enum { CHUNK = 512 };

/* Moves the elements between a tensor and a dense array, a chunk at a time if they are strided. */
static ol_status transfer(const ol_tensor *t, ol_dtype dtype, char *array, bool into_tensor,
                          ol_error *err) {
  ol_dtype own = ol_tensor_dtype(t);
  int64_t size = ol_tensor_size(t);
  if (ol_window_is_dense(&t->window))
    return into_tensor ? ol_convert(size, dtype, array, own, ol_tensor_data(t), err)
                       : ol_convert(size, own, ol_tensor_data(t), dtype, array, err);
  ol_window window = t->window;
  ol_window_simplify(&window);
  char *base = t->storage->buffer->data;
  _Alignas(8) char chunk[CHUNK * sizeof(double)];
  for (int64_t first = 0; first < size; first += CHUNK) {
    int64_t count = ol_min(CHUNK, size - first);
    char *part = array + first * (int64_t)ol_dtype_size(dtype);
    char *staged = own == dtype ? part : chunk;
    if (into_tensor) {
      OL_TRY(ol_convert(count, dtype, part, own, staged, err));
      ol_window_write(&window, ol_dtype_size(own), base, first, count, staged);
    } else {
      ol_window_read(&window, ol_dtype_size(own), base, first, count, staged);
      OL_TRY(ol_convert(count, own, staged, dtype, part, err));
    }
  }
  return OL_OK;
}

ol_status ol_tensor_read(const ol_tensor *t, ol_dtype dtype, void *to, ol_error *err) {
  return transfer(t, dtype, to, false, err);
}

ol_status ol_tensor_write(const ol_tensor *t, ol_dtype dtype, const void *from, ol_error *err) {
  OL_TRY(ol_tensor_will_write(t, err));
  return transfer(t, dtype, (char *)from, true, err);
}

/* The two have one shape, one type and different storages. */
static void copy_between(const ol_tensor *to, ol_window source, const ol_storage *from) {
  size_t item_size = ol_dtype_size(from->dtype);
  int64_t size = ol_tensor_size(to);
  ol_window target = to->window;
  ol_window_simplify(&source);
  if (ol_window_is_dense(&target)) {
    ol_window_read(&source, item_size, from->buffer->data, 0, size, ol_tensor_data(to));
    return;
  }
  ol_window_simplify(&target);
  _Alignas(8) char chunk[CHUNK * sizeof(double)];
  bool repeats = source.shape.rank == 1 && source.stride[0] == 0;
  for (int64_t first = 0; first < size; first += CHUNK) {
    int64_t count = ol_min(CHUNK, size - first);
    if (first == 0 || !repeats)
      ol_window_read(&source, item_size, from->buffer->data, first, count, chunk);
    ol_window_write(&target, item_size, to->storage->buffer->data, first, count, chunk);
  }
}

ol_status ol_tensor_assign(const ol_tensor *to, const ol_tensor *from, ol_error *err) {
  ol_tensor copy;
  copy.storage = NULL;
  if (from->storage == to->storage || ol_tensor_dtype(from) != ol_tensor_dtype(to)) {
    OL_TRY(ol_tensor_copy(from, ol_tensor_dtype(to), &copy, err));
    from = &copy;
  }
  ol_window source = from->window;
  ol_window_broadcast(&source, ol_tensor_shape(to));
  ol_status status = ol_tensor_will_write(to, err);
  if (status == OL_OK)
    copy_between(to, source, from->storage);
  ol_tensor_release(&copy);
  return status;
}

#define CONVERT(From, To)                                                                          \
  _Pragma("omp simd") for (int64_t i = 0; i < count; i++)((To *)to)[i] = (To)((const From *)from)[i]

static ol_status truncate_all(int64_t count, ol_dtype from_type, const void *from, int64_t *to,
                              ol_error *err) {
  for (int64_t i = 0; i < count; i++) {
    double value = from_type == OL_FLOAT32 ? ((const float *)from)[i] : ((const double *)from)[i];
    if (!(value >= -0x1p63 && value < 0x1p63))
      return ol_fail(err, OL_INVALID, "%g does not fit in int64", value);
    to[i] = (int64_t)value;
  }
  return OL_OK;
}

ol_status ol_convert(int64_t count, ol_dtype from_type, const void *from, ol_dtype to_type,
                     void *to, ol_error *err) {
  if (from_type == to_type) {
    if (from != to && count)
      memmove(to, from, (size_t)count * ol_dtype_size(to_type));
  } else if (to_type == OL_INT64) {
    return truncate_all(count, from_type, from, to, err);
  } else if (from_type == OL_FLOAT64) {
    CONVERT(double, float);
  } else if (from_type == OL_FLOAT32) {
    CONVERT(float, double);
  } else if (to_type == OL_FLOAT64) {
    CONVERT(int64_t, double);
  } else {
    CONVERT(int64_t, float);
  }
  return OL_OK;
}
