#include "io/output.h"

#include "io/file_locale.h"
#include "io/input.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static ol_status system_failure(ol_error *err) {
  return ol_fail(err, OL_IO, "cannot write it: %s", strerror(errno));
}

static ol_status write_and_close(FILE *file, ol_writer *writer, const void *content,
                                 ol_error *err) {
  locale_t outer = uselocale(ol_file_locale());
  ol_status status = writer(file, content, err);
  uselocale(outer);
  /* EINVAL: a pipe or a terminal, which has nothing to sync. */
  if (status == OL_OK && (fflush(file) || ferror(file) || (fsync(fileno(file)) && errno != EINVAL)))
    status = system_failure(err);
  if (fclose(file) != 0 && status == OL_OK)
    status = system_failure(err);
  return status;
}

/* Creates a file in the folder of `path`, so that a rename can put it in place. */
static FILE *create_beside(const char *path, char name[PATH_MAX]) {
  const char *slash = strrchr(path, '/');
  int folder_length = slash ? (int)(slash - path) + 1 : 0;
  for (unsigned attempt = 0;; attempt++) {
    if (snprintf(name, PATH_MAX, "%.*s.optlua-%ld-%u.tmp", folder_length, path, (long)getpid(),
                 attempt) >= PATH_MAX) {
      errno = ENAMETOOLONG;
      return NULL;
    }
    FILE *file = fopen(name, "wbxe");
    if (file || errno != EEXIST)
      return file;
  }
}

static ol_status replace(const char *path, ol_writer *writer, const void *content, ol_error *err) {
  struct stat old;
  bool exists = stat(path, &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) { /* a pipe or a device must stay one */
    FILE *stream = fopen(path, "wbe");
    return stream ? write_and_close(stream, writer, content, err) : system_failure(err);
  }
  char resolved[PATH_MAX], draft[PATH_MAX];
  if (exists && (access(path, W_OK) != 0 || !realpath(path, resolved)))
    return system_failure(err);
  const char *target = exists ? resolved : path;
  FILE *file = create_beside(target, draft);
  if (!file)
    return system_failure(err);
  if (exists)
    fchmod(fileno(file), old.st_mode & ACCESSPERMS); /* some file systems have no modes */
  ol_status status = write_and_close(file, writer, content, err);
  if (status == OL_OK && rename(draft, target) != 0)
    status = system_failure(err);
  if (status != OL_OK)
    unlink(draft);
  return status;
}

ol_status ol_write_file(const char *path, ol_writer *writer, const void *content, ol_error *err) {
  return ol_blame(path, replace(path, writer, content, err), err);
}

static ol_status decline(FILE *file, const void *content, ol_error *err) {
  (void)file, (void)content;
  return ol_fail(err, OL_INTERRUPTED, "only a trial");
}

ol_status ol_check_writable(const char *path, ol_error *err) {
  struct stat old;
  if (stat(path, &old) == 0 && S_ISFIFO(old.st_mode))
    return OL_OK; /* opening and closing it would end its reader's input */
  ol_status status = ol_write_file(path, decline, NULL, err);
  return status == OL_INTERRUPTED ? OL_OK : status;
}

typedef struct {
  const void *bytes;
  size_t size;
} byte_run;

static ol_status write_run(FILE *file, const void *content, ol_error *err) {
  (void)err;
  const byte_run *run = content;
  fwrite(run->bytes, 1, run->size, file);
  return OL_OK;
}

ol_status ol_write_bytes(const char *path, const void *bytes, size_t size, ol_error *err) {
  return ol_write_file(path, write_run, &(byte_run){bytes, size}, err);
}
