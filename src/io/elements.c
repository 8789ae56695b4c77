#include "io/elements.h"

#include "core/memory.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { CHUNK = 2048 };

static float from_half(uint64_t bits) {
  int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
  float size = exponent == 0   ? ldexpf((float)fraction, -24)
               : exponent < 31 ? ldexpf((float)(fraction + 1024), exponent - 25)
               : fraction      ? NAN
                               : INFINITY;
  return bits >> 15 ? -size : size;
}

static uint64_t bits_at(const unsigned char *bytes, ol_element_type type) {
  uint64_t bits = 0;
  for (int k = 0; k < type.size; k++)
    bits = bits << 8 | bytes[type.big_endian ? k : type.size - 1 - k];
  return bits;
}

static ol_status widen(ol_element_type type, const unsigned char *bytes, int64_t count, void *to,
                       ol_error *err) {
  int spare_bits = 64 - 8 * type.size;
  for (int64_t i = 0; i < count; i++) {
    uint64_t bits = bits_at(bytes + i * type.size, type);
    if (type.kind == 'u' && bits > INT64_MAX)
      return ol_fail(err, OL_IO, "the value %" PRIu64 " does not fit in int64", bits);
    if (type.kind == 'f' && type.size == 2)
      ((float *)to)[i] = from_half(bits);
    else if (type.kind == 'f' && type.size == 4)
      ((uint32_t *)to)[i] = (uint32_t)bits;
    else if (type.kind == 'i')
      ((int64_t *)to)[i] = (int64_t)(bits << spare_bits) >> spare_bits;
    else
      ((uint64_t *)to)[i] = type.kind == 'b' ? bits != 0 : bits;
  }
  return OL_OK;
}

static ol_status read_converted(ol_input *in, ol_element_type type, const ol_tensor *t,
                                ol_error *err) {
  unsigned char bytes[CHUNK * 8];
  int64_t size = ol_tensor_size(t), item = (int64_t)ol_dtype_size(ol_tensor_dtype(t));
  for (int64_t first = 0; first < size; first += CHUNK) {
    int64_t count = ol_min(CHUNK, size - first);
    OL_TRY(ol_input_need(in, bytes, (size_t)(count * type.size), "its data", err));
    OL_TRY(widen(type, bytes, count, (char *)ol_tensor_data(t) + first * item, err));
  }
  return OL_OK;
}

ol_status ol_read_elements(ol_input *in, ol_element_type type, const ol_shape *shape,
                           ol_tensor *out, ol_error *err) {
  if (ol_shape_check(shape, err) != OL_OK)
    return ol_fail(err, OL_IO, "its header claims the shape %s, which no file could hold",
                   ol_shape_text(shape).text);
  int64_t size = ol_shape_size(shape);
  OL_TRY(ol_input_check_claim(in, in->taken, size, (size_t)type.size, err));
  ol_dtype dtype = type.kind != 'f' ? OL_INT64 : type.size == 8 ? OL_FLOAT64 : OL_FLOAT32;
  OL_TRY(ol_tensor_new(dtype, shape, out, err));
  if ((size_t)type.size == ol_dtype_size(dtype) && type.kind != 'u' &&
      type.big_endian == OL_HOST_IS_BIG_ENDIAN)
    OL_TRY(ol_input_need(in, ol_tensor_data(out), (size_t)(size * type.size), "its data", err));
  else
    OL_TRY(read_converted(in, type, out, err));
  if (in->available)
    return ol_fail(err, OL_IO, "it holds more data than the shape %s in its header",
                   ol_shape_text(shape).text);
  return OL_OK;
}
