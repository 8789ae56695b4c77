/* The body of a binary array file: packed numbers of some type, up to the end of the stream. */
#pragma once

#include "core/tensor.h"
#include "io/input.h"

#define OL_HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

typedef struct {
  char kind; /* NumPy's letters: 'b' (boolean), 'i', 'u' or 'f' */
  int size;  /* 1 (not for 'f'), 2, 4 or 8 bytes */
  bool big_endian;
} ol_element_type;

/* Booleans and integers become int64, and half precision becomes float32. */
ol_status ol_read_elements(ol_input *in, ol_element_type type, const ol_shape *shape,
                           ol_tensor *out, ol_error *err);
