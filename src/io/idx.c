#include "io/idx.h"

#include "core/memory.h"
#include "io/elements.h"

#include <endian.h>

/* By the third byte of the file. */
static const ol_element_type types[] = {
    [0x08] = {'u', 1, true}, [0x09] = {'i', 1, true}, [0x0B] = {'i', 2, true},
    [0x0C] = {'i', 4, true}, [0x0D] = {'f', 4, true}, [0x0E] = {'f', 8, true},
};

bool ol_is_idx(const ol_input *in) { return ol_input_starts_with(in, "\0\0", 2); }

ol_status ol_idx_parse(ol_input *in, ol_tensor *out, ol_error *err) {
  if (!ol_is_idx(in))
    return ol_fail(err, OL_IO, "not an IDX file: it does not start with two zero bytes");
  unsigned char magic[4];
  OL_TRY(ol_input_need(in, magic, sizeof magic, "its header", err));
  if (magic[2] >= OL_COUNT(types) || !types[magic[2]].kind)
    return ol_fail(err, OL_IO, "0x%02X is not an element type of IDX", magic[2]);
  ol_shape shape = {.rank = magic[3]};
  if (shape.rank > OL_MAX_RANK)
    return ol_fail(err, OL_IO, "it has %d dimensions, and a tensor has at most %d", shape.rank,
                   OL_MAX_RANK);
  for (int d = 0; d < shape.rank; d++) {
    uint32_t length;
    OL_TRY(ol_input_need(in, &length, sizeof length, "its header", err));
    shape.dim[d] = be32toh(length);
  }
  return ol_read_elements(in, types[magic[2]], &shape, out, err);
}
