/* Dense tensors. A tensor is a window on a storage, and views share the storage. A storage points
 * to a buffer, which frozen copies share until one side writes. Reference counts are not atomic:
 * tensors are made and released on the calling thread only. */
#pragma once

#include "core/window.h"

typedef enum { OL_FLOAT64, OL_FLOAT32, OL_INT64 } ol_dtype;
#define OL_DTYPE_COUNT 3

/* In the order of ol_dtype, then NULL. */
extern const char *const ol_dtype_names[];

static inline size_t ol_dtype_size(ol_dtype dtype) { return dtype == OL_FLOAT32 ? 4 : 8; }

typedef struct {
  int64_t references;
  _Alignas(64) char data[];
} ol_buffer;

/* Takes an ol_buffer, or NULL. */
void ol_buffer_release(void *buffer);

/* Stands in for a storage's contents while they are traced. graph/ extends it. */
typedef struct ol_stand_in {
  void (*release)(struct ol_stand_in *self);
} ol_stand_in;

typedef struct {
  int64_t references;
  int64_t size;
  uint64_t born;    /* the era that it was made in */
  uint64_t version; /* grows with every write */
  ol_dtype dtype;
  ol_buffer *buffer;
  ol_stand_in *traced;
} ol_storage;

/* {0} is the empty handle, which is safe to release. */
typedef struct {
  ol_storage *storage;
  ol_window window;
} ol_tensor;

/* Gives a number above `born` of all storages so far, and of none to come. */
uint64_t ol_begin_era(void);

/* Each of these gives `out` a reference that the caller releases; on failure it is empty. */
ol_status ol_tensor_new(ol_dtype dtype, const ol_shape *shape, ol_tensor *out, ol_error *err);
ol_status ol_tensor_zeros(ol_dtype dtype, const ol_shape *shape, ol_tensor *out, ol_error *err);
/* Without a buffer: the caller sets a stand-in. */
ol_status ol_tensor_hollow(ol_dtype dtype, const ol_shape *shape, ol_tensor *out, ol_error *err);
/* The same values, which later writes to `t` leave alone. Copies nothing now. */
ol_status ol_tensor_freeze(const ol_tensor *t, ol_tensor *out, ol_error *err);
/* A dense copy in `dtype`. Fails on a value that int64 cannot hold. */
ol_status ol_tensor_copy(const ol_tensor *t, ol_dtype dtype, ol_tensor *out, ol_error *err);
/* A view of `t` if it is dense and of `dtype` already, and otherwise such a copy. */
ol_status ol_tensor_dense(const ol_tensor *t, ol_dtype dtype, ol_tensor *out, ol_error *err);

static inline ol_tensor ol_tensor_view(const ol_tensor *t, const ol_window *window) {
  t->storage->references++;
  return (ol_tensor){t->storage, *window};
}

/* Takes NULL too. */
void ol_storage_release(ol_storage *storage);

static inline void ol_tensor_release(ol_tensor *t) {
  ol_storage *storage = t->storage;
  t->storage = NULL;
  ol_storage_release(storage);
}

static inline ol_dtype ol_tensor_dtype(const ol_tensor *t) { return t->storage->dtype; }
static inline const ol_shape *ol_tensor_shape(const ol_tensor *t) { return &t->window.shape; }
static inline int64_t ol_tensor_size(const ol_tensor *t) { return ol_shape_size(&t->window.shape); }

/* The first element. Write through it only to a new tensor, or after ol_tensor_will_write. */
static inline void *ol_tensor_data(const ol_tensor *t) {
  return t->storage->buffer->data + t->window.offset * (int64_t)ol_dtype_size(t->storage->dtype);
}

/* Parts the storage from its frozen copies, so its data may move, and counts a new version. */
ol_status ol_tensor_will_write(const ol_tensor *t, ol_error *err);

/* Element `index`, in row-major order. */
double ol_tensor_get(const ol_tensor *t, int64_t index);

/* All elements, in row-major order, to or from a dense array of `dtype`. */
ol_status ol_tensor_read(const ol_tensor *t, ol_dtype dtype, void *to, ol_error *err);
ol_status ol_tensor_write(const ol_tensor *t, ol_dtype dtype, const void *from, ol_error *err);

/* Writes `from`, which broadcasts to the shape of `to`, as if it had been copied first. On failure
 * `to` is unchanged. */
ol_status ol_tensor_assign(const ol_tensor *to, const ol_tensor *from, ol_error *err);

/* Converts a dense array. Floats are cut toward zero; one that int64 cannot hold is an error. */
ol_status ol_convert(int64_t count, ol_dtype from_type, const void *from, ol_dtype to_type,
                     void *to, ol_error *err);
