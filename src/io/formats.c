#include "io/formats.h"

#include "core/memory.h"
#include "io/csv.h"
#include "io/idx.h"
#include "io/market.h"
#include "io/npy.h"

#include <string.h>
#include <strings.h>

static bool drop_ending(const char *path, size_t *length, const char *ending) {
  size_t size = strlen(ending);
  if (*length < size || strncasecmp(path + *length - size, ending, size) != 0)
    return false;
  *length -= size;
  return true;
}

ol_format ol_format_of_name(const char *path, bool *packed) {
  static const char *const endings[] = {[OL_NPY] = ".npy",
                                        [OL_NPZ] = ".npz",
                                        [OL_MARKET] = ".mtx",
                                        [OL_CSV] = ".csv",
                                        [OL_IDX] = "-ubyte"};
  size_t length = strlen(path);
  *packed = drop_ending(path, &length, ".gz") || drop_ending(path, &length, ".bz2") ||
            drop_ending(path, &length, ".xz");
  for (int format = 0; format < OL_COUNT(endings); format++)
    if (drop_ending(path, &length, endings[format]))
      return (ol_format)format;
  return OL_UNKNOWN_FORMAT;
}

static ol_format format_of_bytes(const ol_input *in) {
  return ol_is_npy(in)                        ? OL_NPY
         : ol_is_npz(in)                      ? OL_NPZ
         : ol_is_market(in)                   ? OL_MARKET
         : ol_is_idx(in)                      ? OL_IDX
         : memchr(in->next, 0, in->available) ? OL_UNKNOWN_FORMAT
                                              : OL_CSV;
}

ol_status ol_contents_parse(ol_input *in, void *result, ol_error *err) {
  ol_contents *contents = result;
  if (contents->format == OL_UNKNOWN_FORMAT && in->available)
    contents->format = format_of_bytes(in);
  switch (contents->format) {
  case OL_NPY:
    return ol_npy_parse(in, &contents->tensor, err);
  case OL_NPZ:
    return ol_npz_parse(in, &contents->bundle, err);
  case OL_MARKET:
    return ol_market_parse(in, &contents->tensor, &contents->sparse, err);
  case OL_CSV:
    return ol_csv_parse_numbers(in, &contents->tensor, err);
  case OL_IDX:
    return ol_idx_parse(in, &contents->tensor, err);
  default:
    return ol_fail(err, OL_IO, "unknown format: it is not .npy, .npz, .mtx, .csv or IDX");
  }
}

ol_status ol_load(const char *path, ol_contents *contents, ol_error *err) {
  bool packed;
  contents->format = ol_format_of_name(path, &packed);
  return ol_read_file(path, ol_contents_parse, contents, err);
}

void ol_contents_release(ol_contents *contents) {
  ol_tensor_release(&contents->tensor);
  ol_sparse_release(contents->sparse);
  contents->sparse = NULL;
  ol_bundle_free(&contents->bundle);
}
