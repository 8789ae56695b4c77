/* How the core reports failure: it returns a status and fills in a message. */
#pragma once

typedef enum {
  OL_OK,
  OL_INVALID, /* misuse: a wrong shape, type or value */
  OL_NO_MEMORY,
  OL_IO,         /* a file that cannot be read or written, or is malformed */
  OL_NUMERIC,    /* a singular matrix, a solve that did not converge */
  OL_RAISED,     /* the user's Lua raised; bind/ holds the error value */
  OL_INTERRUPTED /* Ctrl-C */
} ol_status;

typedef struct {
  ol_status status;
  char message[640];
} ol_error;

void ol_error_set(ol_error *err, ol_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Fills in `err` and gives `code`. A macro, so that analysers see the value. */
#define ol_fail(err, code, ...) (ol_error_set(err, code, __VA_ARGS__), code)

/* Passes a failure on to the caller. */
#define OL_TRY(call)                                                                               \
  do {                                                                                             \
    ol_status tried = (call);                                                                      \
    if (tried != OL_OK)                                                                            \
      return tried;                                                                                \
  } while (0)
