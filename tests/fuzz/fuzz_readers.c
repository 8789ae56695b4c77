/* The libFuzzer target for one reader. FUZZ_FORMAT is its ol_format, or OL_UNKNOWN_FORMAT for
 * LIBSVM. Beyond what the sanitizers catch, it checks that what was read is well formed. */
#include "core/memory.h"
#include "io/csv.h"
#include "io/formats.h"
#include "io/libsvm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef FUZZ_FORMAT
#define FUZZ_FORMAT OL_UNKNOWN_FORMAT
#endif

static void require(bool holds) {
  if (!holds)
    abort();
}

static void check_outcome(ol_status status, const ol_error *err, const char *path) {
  require(status == OL_OK || (status == err->status && strstr(err->message, path)));
}

static void check_sparse(const ol_sparse *a) {
  require(a->start[0] == 0);
  for (int64_t i = 0; i < a->rows; i++) {
    require(a->start[i] <= a->start[i + 1]);
    for (int64_t at = a->start[i], previous = -1; at < a->start[i + 1]; previous = a->column[at++])
      require(a->column[at] > previous && a->column[at] < a->columns);
  }
}

static void read_libsvm(const char *path, size_t variant) {
  ol_error err;
  ol_libsvm data = {.features = variant % 3 ? -1 : 20, .zero_based = variant % 2};
  ol_status status = ol_read_file(path, ol_libsvm_parse, &data, &err);
  check_outcome(status, &err, path);
  if (status == OL_OK) {
    check_sparse(data.matrix);
    require(ol_tensor_size(&data.labels) == data.matrix->rows);
  }
  ol_libsvm_release(&data);
}

static ol_status read_table(ol_input *in, void *hints, ol_error *err) {
  ol_csv csv = {0};
  ol_status status = ol_csv_open(&csv, in, hints, err);
  for (int64_t i = 0; status == OL_OK && i < csv.rows; i++)
    require(ol_csv_next_row(&csv, err) == OL_OK && csv.record.count >= csv.width);
  ol_csv_free(&csv);
  return status;
}

static void read_csv_with_hints(const char *path, size_t variant) {
  ol_csv_hints hints = {.separator = "\0,; \t"[variant % 5],
                        .skip = (int64_t)(variant % 3) - 1,
                        .footer = (int64_t)(variant % 4) - 1,
                        .header = (int)(variant / 3 % 3) - 1,
                        .decimal = (int)(variant / 9 % 3) - 1};
  ol_error err;
  check_outcome(ol_read_file(path, read_table, &hints, &err), &err, path);
}

static void read_contents(const char *path, ol_format format) {
  ol_error err;
  ol_contents contents = {.format = format};
  ol_status status = ol_read_file(path, ol_contents_parse, &contents, &err);
  check_outcome(status, &err, path);
  if (status == OL_OK && contents.sparse)
    check_sparse(contents.sparse);
  ol_contents_release(&contents);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  int descriptor = memfd_create("input", 0);
  require(descriptor >= 0 && write(descriptor, bytes, size) == (ssize_t)size);
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  ol_format format = FUZZ_FORMAT;
  if (format == OL_UNKNOWN_FORMAT)
    read_libsvm(path, size);
  else
    read_contents(path, format);
  if (format == OL_CSV)
    read_csv_with_hints(path, size);
  close(descriptor);
  require(ol_memory_in_use() == 0);
  return 0;
}
