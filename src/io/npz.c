#include "io/npz.h"

#include "core/memory.h"
#include "io/file_locale.h"
#include "io/npy.h"
#include "io/output.h"
#include "io/zip_directory.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utf8proc.h>

#define SUFFIX ".npy"
enum { SUFFIX_LENGTH = 4, LONGEST_NAME = 1000, BLOCK = 128 << 10 };

static bool is_empty_zip(const ol_input *in) { return ol_input_starts_with(in, "PK\5\6", 4); }

bool ol_is_npz(const ol_input *in) {
  return ol_input_starts_with(in, "PK\3\4", 4) || is_empty_zip(in);
}

static ol_status read_member(struct archive *zip, struct archive_entry *entry, const char *name,
                             ol_bundle *bundle, ol_error *err) {
  size_t length = strlen(name);
  if (length < SUFFIX_LENGTH || strcmp(name + length - SUFFIX_LENGTH, SUFFIX) != 0)
    return ol_fail(err, OL_IO, "this member is not an .npy file");
  ol_named_tensor *item = ol_bundle_append(bundle, name, length - SUFFIX_LENGTH, err);
  if (!item)
    return OL_NO_MEMORY;
  ol_input member;
  OL_TRY(ol_input_member(&member, zip, archive_entry_size(entry), err));
  return ol_npy_parse(&member, &item->tensor, err);
}

static ol_status read_members(const ol_input *in, struct archive *zip, ol_bundle *bundle,
                              uint64_t *digest, ol_error *err) {
  int64_t expanded = 0;
  struct archive_entry *entry;
  int outcome;
  while ((outcome = archive_read_next_header(zip, &entry)) == ARCHIVE_OK) {
    const char *name = archive_entry_pathname(entry);
    if (!name || archive_entry_size(entry) < 0)
      return ol_fail(err, OL_IO, "the file is corrupted: a member has no name or size");
    OL_TRY(ol_input_check_expansion(in, archive_entry_size(entry), err));
    *digest += ol_zip_name_digest(name, strlen(name));
    expanded += archive_entry_size(entry);
    OL_TRY(ol_input_check_expansion(in, expanded, err));
    if (archive_entry_filetype(entry) != AE_IFDIR)
      OL_TRY(ol_blame(name, read_member(zip, entry, name, bundle, err), err));
  }
  return outcome == ARCHIVE_EOF ? OL_OK : ol_archive_failure(zip, err);
}

/* A zip is read from its end, so one that was compressed once more is first unpacked to memory. */
static ol_status unpack(ol_input *in, char **unpacked, ol_zip_bytes *bytes, ol_error *err) {
  *bytes = (ol_zip_bytes){.descriptor = in->descriptor, .size = in->packed ? 0 : in->file_size};
  for (size_t got; in->packed && in->available; bytes->size += (int64_t)got) {
    OL_TRY(ol_reserve(unpacked, bytes->size + BLOCK, 1, err));
    OL_TRY(ol_input_read(in, *unpacked + bytes->size, BLOCK, &got, err));
  }
  bytes->memory = *unpacked;
  return OL_OK;
}

static ol_status read_zip(ol_input *in, struct archive *zip, char **unpacked, ol_bundle *bundle,
                          ol_error *err) {
  ol_zip_bytes bytes;
  uint64_t listed, found = 0;
  OL_TRY(unpack(in, unpacked, &bytes, err));
  OL_TRY(ol_zip_directory_digest(&bytes, &listed, err));
  lseek(in->descriptor, 0, SEEK_SET);
  archive_read_support_format_zip_seekable(zip);
  if ((bytes.memory ? archive_read_open_memory(zip, bytes.memory, (size_t)bytes.size)
                    : archive_read_open_fd(zip, bytes.descriptor, BLOCK)) != ARCHIVE_OK)
    return ol_archive_failure(zip, err);
  OL_TRY(read_members(in, zip, bundle, &found, err));
  if (found != listed)
    return ol_fail(err, OL_IO, "the file is corrupted: its members differ from its directory");
  return OL_OK;
}

ol_status ol_npz_parse(ol_input *in, ol_bundle *bundle, ol_error *err) {
  enum { EMPTY_ZIP_SIZE = 22 };
  if (!ol_is_npz(in))
    return ol_fail(err, OL_IO, "not an .npz file: it does not start as a zip archive does");
  if (is_empty_zip(in) && in->available == EMPTY_ZIP_SIZE)
    return OL_OK;
  struct archive *zip = archive_read_new();
  if (!zip)
    return ol_fail(err, OL_NO_MEMORY, "not enough memory to open it");
  locale_t outer = uselocale(ol_file_locale()); /* libarchive converts names to the locale */
  char *unpacked = NULL;
  ol_status status = read_zip(in, zip, &unpacked, bundle, err);
  archive_read_free(zip);
  ol_free(unpacked);
  uselocale(outer);
  return status;
}

static ol_status parse_bundle(ol_input *in, void *bundle, ol_error *err) {
  return ol_npz_parse(in, bundle, err);
}

ol_status ol_npz_load(const char *path, ol_bundle *bundle, ol_error *err) {
  return ol_read_file(path, parse_bundle, bundle, err);
}

static bool to_zip(void *zip, const void *bytes, size_t size) {
  return archive_write_data(zip, bytes, size) == (la_ssize_t)size;
}

/* Leaves failures to the stream's error flag: libarchive leaks when it is closed after one. */
static la_ssize_t to_file(struct archive *zip, void *file, const void *bytes, size_t size) {
  (void)zip;
  fwrite(bytes, 1, size, file);
  return (la_ssize_t)size;
}

static ol_status write_failure(struct archive *zip, ol_error *err) {
  const char *cause = archive_error_string(zip);
  return ol_fail(err, OL_IO, "cannot write it: %s", cause ? cause : strerror(errno));
}

/* libarchive's reader composes accents, and turns a backslash into a slash. */
static bool reads_back(const char *name) {
  char *composed = (char *)utf8proc_NFC((const uint8_t *)name);
  bool same = composed && strcmp(composed, name) == 0;
  free(composed);
  return same && !strchr(name, '\\');
}

static ol_status write_member(struct archive *zip, struct archive_entry *entry,
                              const ol_named_tensor *item, ol_error *err) {
  char name[LONGEST_NAME + sizeof SUFFIX];
  if (snprintf(name, sizeof name, "%s" SUFFIX, item->name) >= (int)sizeof name)
    return ol_fail(err, OL_INVALID, "a name may have at most %d bytes", LONGEST_NAME);
  if (!reads_back(name))
    return ol_fail(err, OL_INVALID,
                   "a name must be UTF-8 text in composed form (NFC), without a backslash");
  archive_entry_clear(entry);
  archive_entry_copy_pathname(entry, name);
  archive_entry_set_mode(entry, AE_IFREG | 0644);
  archive_entry_set_size(entry, ol_npy_size(&item->tensor));
  if (archive_write_header(zip, entry) != ARCHIVE_OK)
    return write_failure(zip, err);
  return ol_npy_emit(&item->tensor, to_zip, zip, err);
}

static ol_status write_members(struct archive *zip, struct archive_entry *entry, FILE *file,
                               const ol_bundle *bundle, ol_error *err) {
  if (archive_write_set_format_zip(zip) || archive_write_zip_set_compression_store(zip) ||
      archive_write_set_bytes_per_block(zip, 0) ||
      archive_write_open(zip, file, NULL, to_file, NULL))
    return write_failure(zip, err);
  for (int64_t i = 0; i < bundle->count; i++)
    OL_TRY(ol_blame(bundle->items[i].name, write_member(zip, entry, &bundle->items[i], err), err));
  return archive_write_close(zip) == ARCHIVE_OK ? OL_OK : write_failure(zip, err);
}

static ol_status write_zip(FILE *file, const void *bundle, ol_error *err) {
  struct archive *zip = archive_write_new();
  struct archive_entry *entry = archive_entry_new();
  ol_status status = zip && entry ? write_members(zip, entry, file, bundle, err)
                                  : ol_fail(err, OL_NO_MEMORY, "not enough memory to write it");
  archive_entry_free(entry);
  archive_write_free(zip);
  return status;
}

ol_status ol_npz_save(const char *path, const ol_bundle *bundle, ol_error *err) {
  return ol_write_file(path, write_zip, bundle, err);
}
