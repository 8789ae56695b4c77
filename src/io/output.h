/* Writes that replace a file whole or not at all. */
#pragma once

#include "core/error.h"

#include <stdio.h>

/* Need not check its writes: the stream's error flag is tested afterwards. */
typedef ol_status ol_writer(FILE *file, const void *content, ol_error *err);

/* Writes beside `path`, syncs and renames, so a failure or a crash leaves the old file as it was.
 * Permissions and symbolic links are kept, and numbers are written with a decimal point whatever
 * the locale. An error names the file. */
ol_status ol_write_file(const char *path, ol_writer *writer, const void *content, ol_error *err);

ol_status ol_write_bytes(const char *path, const void *bytes, size_t size, ol_error *err);

/* Fails as ol_write_file would before its first byte, and leaves everything as it was. */
ol_status ol_check_writable(const char *path, ol_error *err);
