/* Picks the format of a file by its extension, or else by its first bytes. */
#pragma once

#include "core/sparse.h"
#include "io/npz.h"

typedef enum { OL_NPY, OL_NPZ, OL_MARKET, OL_CSV, OL_IDX, OL_UNKNOWN_FORMAT } ol_format;

/* Letter case does not matter. `*packed` says whether .gz, .bz2 or .xz came after it. */
ol_format ol_format_of_name(const char *path, bool *packed);

/* What a file holds: a tensor, a sparse matrix, or else a bundle. It starts as {0}. */
typedef struct {
  ol_format format;
  ol_tensor tensor;
  ol_sparse *sparse;
  ol_bundle bundle;
} ol_contents;

/* An ol_parser for the `format` of an ol_contents; an unknown one is found from the bytes. */
ol_status ol_contents_parse(ol_input *in, void *result, ol_error *err);

/* Release the contents after a failure too. */
ol_status ol_load(const char *path, ol_contents *contents, ol_error *err);
void ol_contents_release(ol_contents *contents);
