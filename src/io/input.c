/* zlib unpacks gzip, and libarchive bzip2 and xz. libarchive's gzip does not check the checksum,
 * and zlib's gzread stops without a word at a damaged later part. */
#include "io/input.h"

#include "core/memory.h"

#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { ROOM = 128 << 10, EXPANSION_RATIO = 200, EXPANSION_FLOOR = 1 << 30 };

static ol_status system_failure(ol_error *err) {
  return ol_fail(err, OL_IO, "cannot read it: %s", strerror(errno));
}

ol_status ol_archive_failure(struct archive *archive, ol_error *err) {
  const char *cause = archive_error_string(archive);
  if (!cause)
    cause = "it ends early";
  return ol_fail(err, OL_IO, "the file is truncated or corrupted (%.*s)", (int)strcspn(cause, "\n"),
                 cause);
}

ol_status ol_blame(const char *place, ol_status status, ol_error *err) {
  enum { LONGEST_PLACE = 250 };
  if (status == OL_OK)
    return OL_OK;
  ol_error cause = *err;
  size_t cut = (size_t)ol_max(0, (int64_t)strlen(place) - LONGEST_PLACE);
  return ol_fail(err, status, "%s%s: %s", cut ? "..." : "", place + cut, cause.message);
}

static int64_t expansion_limit(const ol_input *in) {
  return ol_max(EXPANSION_FLOOR, EXPANSION_RATIO * in->file_size);
}

ol_status ol_input_check_expansion(const ol_input *in, int64_t bytes, ol_error *err) {
  if (bytes <= expansion_limit(in))
    return OL_OK;
  return ol_fail(err, OL_IO,
                 "the file expands past the limit of 1 GiB or %d times its size, whichever is "
                 "more; if you trust it, store it uncompressed",
                 EXPANSION_RATIO);
}

static ssize_t read_stored(ol_input *in, char *to) {
  ssize_t got = pread(in->descriptor, to, ROOM, in->consumed);
  if (got < 0)
    in->failure = strerror(errno);
  else
    in->consumed += got;
  return got;
}

/* Fills the first half of the room, through the second. */
static ssize_t read_gzip(ol_input *in) {
  z_stream *z = in->gzip;
  z->next_out = (Bytef *)in->room;
  for (z->avail_out = ROOM; z->avail_out && !in->failure;) {
    if (z->avail_in == 0) {
      z->next_in = (Bytef *)in->room + ROOM;
      z->avail_in = (uInt)ol_max(0, read_stored(in, in->room + ROOM));
    }
    if (z->avail_in == 0 && z->total_in == 0) /* between two parts */
      break;
    int code = inflate(z, Z_NO_FLUSH);
    if (code == Z_STREAM_END)
      inflateReset(z);
    else if (code != Z_OK)
      in->failure = z->msg ? z->msg : code == Z_BUF_ERROR ? "it ends early" : zError(code);
  }
  return in->failure ? -1 : ROOM - (ssize_t)z->avail_out;
}

static la_ssize_t supply(struct archive *archive, void *context, const void **block) {
  ol_input *in = context;
  *block = in->room;
  ssize_t got = in->gzip ? read_gzip(in) : read_stored(in, in->room);
  if (got < 0)
    archive_set_error(archive, EIO, "%s", in->failure);
  else
    in->supplied += got;
  return got;
}

/* libarchive may put a message of its own over that of `supply`. */
static ol_status stream_failure(const ol_input *in, ol_error *err) {
  if (in->failure)
    archive_set_error(in->archive, EIO, "%s", in->failure);
  return ol_archive_failure(in->archive, err);
}

static ol_status check_growth(ol_input *in, int64_t reached, ol_error *err);

static ol_status next_block(ol_input *in, ol_error *err) {
  while (in->available == 0) {
    const void *block = NULL;
    la_int64_t offset;
    int outcome = archive_read_data_block(in->archive, &block, &in->available, &offset);
    in->next = block;
    if (outcome == ARCHIVE_EOF && in->supplied > archive_filter_bytes(in->archive, -1))
      in->failure = "other bytes follow its compressed data";
    if (outcome == ARCHIVE_EOF && !in->failure) {
      in->available = 0;
      return OL_OK;
    }
    if (outcome != ARCHIVE_OK)
      return stream_failure(in, err);
  }
  int64_t reached = in->taken + (int64_t)in->available;
  if (in->packed)
    return check_growth(in, reached, err);
  if (reached > in->most)
    return ol_fail(err, OL_IO, "it holds more bytes than its stated size");
  return OL_OK;
}

static void close_stream(ol_input *in) {
  archive_read_free(in->archive);
  if (in->gzip)
    inflateEnd(in->gzip);
  ol_free(in->gzip);
  in->archive = NULL;
  in->gzip = NULL;
}

/* False for lack of memory. */
static bool open_if_gzip(ol_input *in, ol_error *err) {
  enum { GZIP_WRAPPER = 16 };
  if (pread(in->descriptor, in->room, 2, 0) != 2 || memcmp(in->room, "\x1F\x8B", 2) != 0)
    return true;
  in->gzip = ol_alloc_zero(1, sizeof *in->gzip, err);
  return in->gzip && inflateInit2(in->gzip, MAX_WBITS + GZIP_WRAPPER) == Z_OK;
}

ol_status ol_input_rewind(ol_input *in, ol_error *err) {
  close_stream(in);
  in->taken = in->consumed = in->supplied = 0;
  in->available = 0;
  in->archive = archive_read_new();
  if (!in->archive || !open_if_gzip(in, err))
    return ol_fail(err, OL_NO_MEMORY, "not enough memory to open it");
  archive_read_support_filter_bzip2(in->archive);
  archive_read_support_filter_xz(in->archive);
  archive_read_support_format_raw(in->archive);
  archive_read_support_format_empty(in->archive);
  if (archive_read_open(in->archive, in, NULL, supply, NULL) != ARCHIVE_OK)
    return stream_failure(in, err);
  in->packed = in->gzip || archive_filter_code(in->archive, 0) != ARCHIVE_FILTER_NONE;
  if (!in->measured)
    in->most = in->packed ? expansion_limit(in) : in->file_size;
  struct archive_entry *entry;
  int outcome = archive_read_next_header(in->archive, &entry);
  if (outcome == ARCHIVE_EOF && !in->failure)
    return ol_fail(err, OL_IO, "the file is empty");
  return outcome == ARCHIVE_OK ? next_block(in, err) : stream_failure(in, err);
}

/* Unpacks the whole file once more and keeps nothing, which is far quicker than parsing it. */
static ol_status measure(ol_input *in, ol_error *err) {
  ol_input twin = {.room = ol_alloc(2, ROOM, err),
                   .descriptor = in->descriptor,
                   .file_size = in->file_size,
                   .measured = true};
  ol_status status = twin.room ? ol_input_rewind(&twin, err) : OL_NO_MEMORY;
  while (status == OL_OK && twin.available) {
    twin.taken += (int64_t)twin.available;
    twin.available = 0;
    status = next_block(&twin, err);
  }
  close_stream(&twin);
  ol_free(twin.room);
  in->measured = true;
  in->most = twin.taken;
  return status;
}

/* A file that sets out to pass the limit is measured before a parser fills memory from it. */
static ol_status check_growth(ol_input *in, int64_t reached, ol_error *err) {
  if (!in->measured && reached > EXPANSION_RATIO * ol_max(in->consumed, ROOM))
    OL_TRY(measure(in, err));
  return ol_input_check_expansion(in, reached, err);
}

/* Swaps a pipe for a nameless copy, which has a size and can be read twice. */
static ol_status spool(ol_input *in, ol_error *err) {
  FILE *copy = tmpfile();
  if (!copy)
    return system_failure(err);
  ssize_t got;
  while ((got = read(in->descriptor, in->room, ROOM)) > 0 &&
         fwrite(in->room, (size_t)got, 1, copy) == 1)
    in->file_size += got;
  bool copied = got == 0 && fflush(copy) == 0 && dup3(fileno(copy), in->descriptor, O_CLOEXEC) >= 0;
  ol_status status = copied ? OL_OK : system_failure(err);
  fclose(copy);
  return status;
}

ol_status ol_input_open(ol_input *in, const char *path, ol_error *err) {
  *in = (ol_input){.descriptor = -1, .room = ol_alloc(2, ROOM, err)};
  if (!in->room)
    return OL_NO_MEMORY;
  struct stat about;
  in->descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (in->descriptor < 0 || fstat(in->descriptor, &about) != 0)
    return system_failure(err);
  if (S_ISREG(about.st_mode))
    in->file_size = about.st_size;
  else if (S_ISFIFO(about.st_mode))
    OL_TRY(spool(in, err));
  else
    return ol_fail(err, OL_IO, "it is a %s, not a file",
                   S_ISDIR(about.st_mode) ? "directory" : "device");
  return ol_input_rewind(in, err);
}

void ol_input_close(ol_input *in) {
  close_stream(in);
  if (in->room && in->descriptor >= 0)
    close(in->descriptor);
  ol_free(in->room);
  *in = (ol_input){0};
}

ol_status ol_input_member(ol_input *in, struct archive *archive, int64_t size, ol_error *err) {
  *in = (ol_input){.archive = archive, .most = size};
  return next_block(in, err);
}

ol_status ol_input_read(ol_input *in, void *to, size_t size, size_t *got, ol_error *err) {
  for (*got = 0; *got < size && in->available;) {
    size_t part = size - *got < in->available ? size - *got : in->available;
    memcpy((char *)to + *got, in->next, part);
    *got += part;
    in->next += part;
    in->available -= part;
    in->taken += (int64_t)part;
    OL_TRY(next_block(in, err));
  }
  return OL_OK;
}

ol_status ol_input_need(ol_input *in, void *to, size_t size, const char *what, ol_error *err) {
  size_t got;
  OL_TRY(ol_input_read(in, to, size, &got, err));
  return got == size ? OL_OK : ol_fail(err, OL_IO, "the file is truncated: it ends in %s", what);
}

bool ol_input_starts_with(const ol_input *in, const char *magic, size_t length) {
  return in->available >= length && memcmp(in->next, magic, length) == 0;
}

ol_status ol_input_check_claim(ol_input *in, int64_t position, int64_t count, size_t size,
                               ol_error *err) {
  if (in->packed && !in->measured && count > EXPANSION_RATIO * in->file_size / (int64_t)size)
    OL_TRY(measure(in, err));
  int64_t left = ol_max(0, in->most - position);
  if (count <= left / (int64_t)size)
    return OL_OK;
  return ol_fail(err, OL_IO,
                 "the file is truncated: its header claims %" PRId64 " values, but only %" PRId64
                 " bytes follow",
                 count, left);
}

ol_status ol_read_file(const char *path, ol_parser *parse, void *result, ol_error *err) {
  ol_input in;
  ol_status status = ol_input_open(&in, path, err);
  if (status == OL_OK)
    status = parse(&in, result, err);
  ol_input_close(&in);
  return ol_blame(path, status, err);
}
