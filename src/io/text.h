/* A text file, as blocks of whole lines. A byte-order mark is dropped, every line ends with '\n',
 * and a '\r' is left only directly before one, where parsers take it as a blank. */
#pragma once

#include "io/input.h"

enum { OL_LONGEST_LINE = 64 << 20 };

/* It starts as {.in = input}. A copy with `in` set to NULL reads on to the end of the block. */
typedef struct {
  ol_input *in;
  const char *at, *end; /* the block's unread lines */
  int64_t line;         /* how many lines come before `at` */
  char *buffer;
  size_t filled;
} ol_text;

/* Reads the next block if this one is used up. At the end of the file it stays empty. */
ol_status ol_text_fill(ol_text *text, ol_error *err);
/* Gives the next line, whose number is then `text->line`, or NULL at the end of the file. */
ol_status ol_text_line(ol_text *text, const char **line, ol_error *err);
void ol_text_free(ol_text *text);

static inline bool ol_is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

static inline const char *ol_skip_blanks(const char *at) {
  while (ol_is_blank(*at))
    at++;
  return at;
}

/* A short piece of a file that is safe to print in a message. */
typedef struct {
  char text[44];
} ol_excerpt;
ol_excerpt ol_excerpt_of(const char *at, size_t length);
/* Of the text up to the next blank or line end. */
ol_excerpt ol_excerpt_word(const char *at);

void ol_set_line_error(ol_error *err, int64_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Fails with "line N: ...". */
#define ol_fail_at(err, line, ...) (ol_set_line_error(err, line, __VA_ARGS__), OL_IO)
