/* A zip ends with its directory, then in the 64-bit form two more records, then the end record. */
#include "io/zip_directory.h"

#include "core/memory.h"

#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
  END_SIZE = 22,
  LONGEST_COMMENT = 65535,
  LOCATOR_SIZE = 20,
  END64_SIZE = 56,
  ENTRY_SIZE = 46
};

uint64_t ol_zip_name_digest(const char *name, size_t length) {
  uLong crc = 0;
  for (size_t i = 0; i < length; i++) {
    /* libarchive respells backslashes, and names with accents, which are only counted. */
    Bytef byte = name[i] == '\\' ? '/' : (Bytef)name[i];
    if (byte >= 0x80)
      return 1;
    crc = crc32(crc, &byte, 1);
  }
  return ((uint64_t)crc << 32) + 1;
}

static int64_t little_endian(const unsigned char *bytes, int size) {
  int64_t value = 0;
  while (size--)
    value = value << 8 | bytes[size];
  return value;
}

static ol_status damaged(ol_error *err) {
  return ol_fail(err, OL_IO, "the file is truncated or corrupted (it has no valid zip directory)");
}

/* Puts the `size` bytes before position `end` in `*room`. */
static ol_status fetch(const ol_zip_bytes *zip, int64_t end, int64_t size, unsigned char **room,
                       ol_error *err) {
  if (size > end)
    return damaged(err);
  OL_TRY(ol_reserve(room, size, 1, err));
  if (zip->memory)
    memcpy(*room, zip->memory + end - size, (size_t)size);
  else if (pread(zip->descriptor, *room, (size_t)size, end - size) != size)
    return damaged(err);
  return OL_OK;
}

static ol_status digest_names(const ol_zip_bytes *zip, unsigned char **room, uint64_t *digest,
                              ol_error *err) {
  int64_t tail = ol_min(zip->size, LOCATOR_SIZE + END_SIZE + LONGEST_COMMENT), at = tail - END_SIZE;
  OL_TRY(fetch(zip, zip->size, tail, room, err));
  while (at >= 0 && memcmp(*room + at, "PK\5\6", 4) != 0)
    at--;
  if (at < 0)
    return damaged(err);
  int64_t end = zip->size - tail + at, size = little_endian(*room + at + 12, 4);
  if (at >= LOCATOR_SIZE && memcmp(*room + at - LOCATOR_SIZE, "PK\6\7", 4) == 0) {
    end -= LOCATOR_SIZE;
    OL_TRY(fetch(zip, end, END64_SIZE, room, err));
    end -= END64_SIZE;
    size = little_endian(*room + 40, 4);
  }
  OL_TRY(fetch(zip, end, size, room, err));
  for (at = 0; at < size;) {
    const unsigned char *entry = *room + at;
    if (size - at < ENTRY_SIZE || memcmp(entry, "PK\1\2", 4) != 0)
      return damaged(err);
    int64_t length = little_endian(entry + 28, 2);
    at += ENTRY_SIZE + length + little_endian(entry + 30, 2) + little_endian(entry + 32, 2);
    if (at > size)
      return damaged(err);
    *digest += ol_zip_name_digest((const char *)entry + ENTRY_SIZE, (size_t)length);
  }
  return OL_OK;
}

ol_status ol_zip_directory_digest(const ol_zip_bytes *zip, uint64_t *digest, ol_error *err) {
  unsigned char *room = NULL;
  *digest = 0;
  ol_status status = digest_names(zip, &room, digest, err);
  ol_free(room);
  return status;
}
