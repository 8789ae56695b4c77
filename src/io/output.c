#include "io/output.h"

#include "io/file_locale.h"
#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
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

/* A writer holds a lock on its draft until that has been renamed or removed. */
static bool lock_draft(int descriptor, const char *name) {
  struct stat opened, named;
  errno = 0;
  return flock(descriptor, LOCK_EX | LOCK_NB) == 0 && fstat(descriptor, &opened) == 0 &&
         lstat(name, &named) == 0 && opened.st_ino == named.st_ino;
}

static void remove_if_abandoned(const char *name) {
  int descriptor = open(name, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0)
    return;
  if (lock_draft(descriptor, name))
    unlink(name);
  close(descriptor);
}

/* Creates a file in the folder of `path`, so that a rename can put it in place. Its name follows
 * from the path, so the next save finds what a killed one left. Gives its descriptor, or -1. */
static int create_beside(const char *path, char name[PATH_MAX]) {
  const char *slash = strrchr(path, '/');
  int folder_length = slash ? (int)(slash - path) + 1 : 0;
  for (unsigned attempt = 0;; attempt++) {
    if (snprintf(name, PATH_MAX, "%.*s.%.200s.optlua-%u.tmp", folder_length, path,
                 path + folder_length, attempt) >= PATH_MAX) {
      errno = ENAMETOOLONG;
      return -1;
    }
    remove_if_abandoned(name);
    int descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    if (descriptor < 0 && errno != EEXIST)
      return -1;
    if (descriptor < 0)
      continue;
    /* Where the file system has no locks, nobody can take the draft for abandoned either. */
    if (lock_draft(descriptor, name) || errno == ENOLCK || errno == ENOSYS || errno == EOPNOTSUPP)
      return descriptor;
    close(descriptor);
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
  int locked = create_beside(target, draft);
  if (locked < 0)
    return system_failure(err);
  if (exists)
    fchmod(locked, old.st_mode & ACCESSPERMS); /* some file systems have no modes */
  FILE *file = fdopen(fcntl(locked, F_DUPFD_CLOEXEC, 0), "wb");
  ol_status status = file ? write_and_close(file, writer, content, err) : system_failure(err);
  if (status == OL_OK && rename(draft, target) != 0)
    status = system_failure(err);
  if (status != OL_OK)
    unlink(draft);
  close(locked);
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
