/* No checksum covers the names in a zip, but each is stored twice: with its member, where
 * libarchive reads it, and in the directory at the end. Digests of the two lists can be compared.
 */
#pragma once

#include "core/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
  const char *memory; /* or NULL for the file */
  int descriptor;
  int64_t size;
} ol_zip_bytes;

uint64_t ol_zip_name_digest(const char *name, size_t length);
/* The sum of the digests of the names in the directory. */
ol_status ol_zip_directory_digest(const ol_zip_bytes *zip, uint64_t *digest, ol_error *err);
