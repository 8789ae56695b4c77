/* The bytes of a file, unpacked if it is gzip, bzip2 or xz, or those of one member of a zip.
 * Errors from here and from the parsers leave the file's name out: ol_read_file adds it. */
#pragma once

#include "core/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* {0} is closed. It must not move while it is open. */
typedef struct {
  const char *next; /* unread bytes, which a parser may look at */
  size_t available; /* 0 only at the end */
  int64_t taken;    /* the bytes before `next` */
  int64_t most;     /* the stream is no longer than this */
  bool packed;      /* if not, `most` is its length */

  struct archive *archive;
  struct z_stream_s *gzip;
  const char *failure; /* of reading the file, or of zlib */
  char *room;
  int descriptor; /* valid while `room` is set */
  int64_t file_size;
  int64_t consumed, supplied; /* bytes read from the file, and handed to libarchive */
  bool measured;              /* it has been unpacked once, and `most` is its length */
} ol_input;

/* Close it after a failure too. */
ol_status ol_input_open(ol_input *in, const char *path, ol_error *err);
ol_status ol_input_rewind(ol_input *in, ol_error *err);
void ol_input_close(ol_input *in);

/* Reads the current member of `archive`, which says that it has `size` bytes. Needs no closing. */
ol_status ol_input_member(ol_input *in, struct archive *archive, int64_t size, ol_error *err);

/* Reads `size` bytes, or fewer at the end. */
ol_status ol_input_read(ol_input *in, void *to, size_t size, size_t *got, ol_error *err);
/* Reads `size` bytes; `what` names them in the error if the stream ends first. */
ol_status ol_input_need(ol_input *in, void *to, size_t size, const char *what, ol_error *err);
bool ol_input_starts_with(const ol_input *in, const char *magic, size_t length);

/* Fails if the stream from `position` on cannot hold the `count` items, of at least `size` bytes
 * each, that a header claims. */
ol_status ol_input_check_claim(ol_input *in, int64_t position, int64_t count, size_t size,
                               ol_error *err);

/* Fails if `bytes` is more than the file may unpack to. */
ol_status ol_input_check_expansion(const ol_input *in, int64_t bytes, ol_error *err);

/* The failure that libarchive last met. */
ol_status ol_archive_failure(struct archive *archive, ol_error *err);

/* Puts "`place`: " before the message of a failure, and passes `status` on. */
ol_status ol_blame(const char *place, ol_status status, ol_error *err);

typedef ol_status ol_parser(ol_input *in, void *result, ol_error *err);

/* Opens, parses and closes. The caller releases `result`, after a failure too. */
ol_status ol_read_file(const char *path, ol_parser *parse, void *result, ol_error *err);
