#include "io/npy.h"

#include "core/copy.h"
#include "core/memory.h"
#include "io/elements.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_SIZE = 6, LONGEST_HEADER = 10000 /* as in NumPy */ };

bool ol_is_npy(const ol_input *in) { return ol_input_starts_with(in, MAGIC, MAGIC_SIZE); }

/* The header is a Python dict: {'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), } */
typedef struct {
  char descr[32];
  bool fortran_order;
  ol_shape shape;
} header;

static bool accept(const char **at, const char *token) {
  *at += strspn(*at, " \t\r\n");
  if (strncmp(*at, token, strlen(token)) != 0)
    return false;
  *at += strlen(token);
  return true;
}

static bool read_string(const char **at, char *to, size_t room) {
  if (!accept(at, "'") && !accept(at, "\""))
    return false;
  const char *end = strchr(*at, (*at)[-1]);
  if (!end || (size_t)(end - *at) >= room)
    return false;
  snprintf(to, room, "%.*s", (int)(end - *at), *at);
  *at = end + 1;
  return true;
}

/* Counts the dimensions past OL_MAX_RANK without keeping them. */
static bool read_shape(const char **at, ol_shape *shape) {
  if (!accept(at, "("))
    return false;
  for (shape->rank = 0; !accept(at, ")"); shape->rank++) {
    if (!isdigit((unsigned char)**at))
      return false;
    char *end;
    shape->dim[ol_min(shape->rank, OL_MAX_RANK - 1)] = strtoll(*at, &end, 10);
    *at = end + (*end == 'L'); /* as Python 2 wrote them */
    if (!accept(at, ",") && **at != ')')
      return false;
  }
  return true;
}

static bool read_dict(const char *at, header *h) {
  bool has_descr = false, has_order = false, has_shape = false;
  if (!accept(&at, "{"))
    return false;
  while (!accept(&at, "}")) {
    char key[16];
    bool valid = false;
    if (!read_string(&at, key, sizeof key) || !accept(&at, ":"))
      return false;
    if (strcmp(key, "descr") == 0) {
      if (accept(&at, "["))
        return strcpy(h->descr, "|V"); /* records, which are refused by their type */
      valid = has_descr = read_string(&at, h->descr, sizeof h->descr);
    } else if (strcmp(key, "fortran_order") == 0) {
      h->fortran_order = accept(&at, "True");
      valid = has_order = h->fortran_order || accept(&at, "False");
    } else if (strcmp(key, "shape") == 0) {
      valid = has_shape = read_shape(&at, &h->shape);
    }
    if (!valid || (!accept(&at, ",") && *at != '}'))
      return false;
  }
  return has_descr && has_order && has_shape;
}

static ol_status read_header(ol_input *in, header *h, ol_error *err) {
  unsigned char lead[MAGIC_SIZE + 2];
  OL_TRY(ol_input_need(in, lead, sizeof lead, "its header", err));
  if (memcmp(lead, MAGIC, MAGIC_SIZE) != 0)
    return ol_fail(err, OL_IO, "not an .npy file: it does not start with \\x93NUMPY");
  int major = lead[MAGIC_SIZE], minor = lead[MAGIC_SIZE + 1];
  if (major < 1 || major > 3 || minor != 0)
    return ol_fail(err, OL_IO, "version %d.%d of .npy is unknown; 1.0 to 3.0 are read", major,
                   minor);
  uint32_t stored_length = 0;
  OL_TRY(ol_input_need(in, &stored_length, major == 1 ? 2 : 4, "its header", err));
  size_t length = le32toh(stored_length);
  if (length > LONGEST_HEADER)
    return ol_fail(err, OL_IO, "its header claims %zu bytes, past the limit of %d", length,
                   LONGEST_HEADER);
  char text[LONGEST_HEADER + 1];
  OL_TRY(ol_input_need(in, text, length, "its header", err));
  text[length] = '\0';
  if (!read_dict(text, h))
    return ol_fail(err, OL_IO,
                   "its header is corrupted: not a dict of descr, fortran_order, shape");
  if (h->shape.rank > OL_MAX_RANK)
    return ol_fail(err, OL_IO, "it has %d dimensions, and a tensor has at most %d", h->shape.rank,
                   OL_MAX_RANK);
  return OL_OK;
}

static const char *unreadable_kind(char kind) {
  switch (kind) {
  case 'c':
    return "complex numbers";
  case 'O':
    return "pickled Python objects";
  case 'S':
  case 'U':
    return "text";
  case 'M':
  case 'm':
    return "dates or times";
  case 'V':
    return "structured records";
  default:
    return "an unsupported type";
  }
}

static ol_status read_type(const char *descr, ol_element_type *type, ol_error *err) {
  static const char *const readable[] = {"b1", "i1", "i2", "i4", "i8", "u1",
                                         "u2", "u4", "u8", "f2", "f4", "f8"};
  const char *code = descr + (*descr && strchr("<>|=", *descr));
  bool big_endian = *descr == '>' || (*descr != '<' && OL_HOST_IS_BIG_ENDIAN);
  for (int i = 0; i < OL_COUNT(readable); i++)
    if (strcmp(code, readable[i]) == 0) {
      *type = (ol_element_type){code[0], code[1] - '0', big_endian};
      return OL_OK;
    }
  return ol_fail(err, OL_IO,
                 "it holds %s (dtype '%s'); only booleans, integers and floats of up to 64 bits "
                 "are read",
                 unreadable_kind(*code), descr);
}

/* An array in Fortran order is stored as its transpose is in ours. */
static ol_status read_transposed(ol_input *in, ol_element_type type, const ol_shape *shape,
                                 ol_tensor *out, ol_error *err) {
  ol_shape reversed = *shape;
  for (int d = 0; d < shape->rank; d++)
    reversed.dim[d] = shape->dim[shape->rank - 1 - d];
  OL_TRY(ol_read_elements(in, type, &reversed, out, err));
  ol_tensor stored = *out;
  for (int d = 0; d < shape->rank / 2; d++)
    ol_window_swap(&stored.window, d, shape->rank - 1 - d);
  ol_status status = ol_tensor_dense(&stored, ol_tensor_dtype(&stored), out, err);
  ol_tensor_release(&stored);
  return status;
}

ol_status ol_npy_parse(ol_input *in, ol_tensor *out, ol_error *err) {
  header h = {0};
  ol_element_type type;
  OL_TRY(read_header(in, &h, err));
  OL_TRY(read_type(h.descr, &type, err));
  return (h.fortran_order ? read_transposed : ol_read_elements)(in, type, &h.shape, out, err);
}

typedef struct {
  char bytes[320];
  size_t size;
} header_text;

static header_text format_header(const ol_tensor *t) {
  enum { PREFIX = MAGIC_SIZE + 4, ALIGNMENT = 64 };
  static const char *const codes[] = {[OL_FLOAT64] = "f8", [OL_FLOAT32] = "f4", [OL_INT64] = "i8"};
  const ol_shape *shape = ol_tensor_shape(t);
  ol_shape_name lengths = ol_shape_text(shape);
  header_text h = {.bytes = MAGIC "\1"};
  int used = PREFIX + snprintf(h.bytes + PREFIX, sizeof h.bytes - PREFIX,
                               "{'descr': '%c%s', 'fortran_order': False, 'shape': (%.*s%s), }",
                               OL_HOST_IS_BIG_ENDIAN ? '>' : '<', codes[ol_tensor_dtype(t)],
                               (int)strlen(lengths.text) - 2, lengths.text + 1,
                               shape->rank == 1 ? "," : "");
  h.size = (size_t)(ol_ceil_div(used + 1, ALIGNMENT) * ALIGNMENT);
  memset(h.bytes + used, ' ', h.size - (size_t)used);
  h.bytes[h.size - 1] = '\n';
  h.bytes[PREFIX - 2] = (char)((h.size - PREFIX) & 255);
  h.bytes[PREFIX - 1] = (char)((h.size - PREFIX) >> 8);
  return h;
}

int64_t ol_npy_size(const ol_tensor *t) {
  return (int64_t)format_header(t).size +
         ol_tensor_size(t) * (int64_t)ol_dtype_size(ol_tensor_dtype(t));
}

ol_status ol_npy_emit(const ol_tensor *t, ol_sink *sink, void *context, ol_error *err) {
  enum { PIECE = 8192 };
  header_text h = format_header(t);
  bool written = sink(context, h.bytes, h.size);
  ol_window window = t->window;
  ol_window_simplify(&window);
  size_t item = ol_dtype_size(ol_tensor_dtype(t));
  double piece[PIECE];
  for (int64_t first = 0, size = ol_tensor_size(t); written && first < size; first += PIECE) {
    int64_t count = ol_min(PIECE, size - first);
    ol_window_read(&window, item, t->storage->buffer->data, first, count, piece);
    written = sink(context, piece, (size_t)count * item);
  }
  return written ? OL_OK : ol_fail(err, OL_IO, "cannot write it: %s", strerror(errno));
}

static bool to_file(void *file, const void *bytes, size_t size) {
  return fwrite(bytes, 1, size, file) == size;
}

ol_status ol_npy_write(FILE *file, const void *tensor, ol_error *err) {
  return ol_npy_emit(tensor, to_file, file, err);
}
