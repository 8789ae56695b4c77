#include "io/text.h"

#include "core/memory.h"
#include "core/threads.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A parser's threads each get a piece of a block that fits their cache. */
enum { BYTES_PER_THREAD = 256 << 10, LARGEST_BLOCK = 16 << 20 };

static ol_status begin_text(ol_input *in, ol_error *err) {
  char mark[3];
  if (ol_input_starts_with(in, "\xFF\xFE", 2) || ol_input_starts_with(in, "\xFE\xFF", 2))
    return ol_fail(err, OL_IO, "it is UTF-16 text; save it as UTF-8");
  if (ol_input_starts_with(in, "PK\3\4", 4) || ol_input_starts_with(in, "\xD0\xCF\x11\xE0", 4))
    return ol_fail(err, OL_IO, "it is a workbook or a zip archive; save it as CSV, or unpack it");
  if (ol_input_starts_with(in, "\xEF\xBB\xBF", sizeof mark))
    return ol_input_need(in, mark, sizeof mark, "its byte-order mark", err);
  return OL_OK;
}

static void end_lines_at_lone_returns(char *at, const char *end, const ol_input *in) {
  for (; (at = memchr(at, '\r', (size_t)(end - at))); at++)
    if (at + 1 < end ? at[1] != '\n' : !ol_input_starts_with(in, "\n", 1))
      *at = '\n';
}

/* Appends to the buffer, and moves `end` past the last line end that came with it. */
static ol_status read_more(ol_text *text, ol_error *err) {
  size_t wanted = (size_t)ol_min((int64_t)ol_threads() * BYTES_PER_THREAD, LARGEST_BLOCK), got;
  OL_TRY(ol_reserve(&text->buffer, (int64_t)(text->filled + wanted + 1), 1, err));
  text->at = text->end = text->buffer;
  char *fresh = text->buffer + text->filled;
  OL_TRY(ol_input_read(text->in, fresh, wanted, &got, err));
  end_lines_at_lone_returns(fresh, fresh + got, text->in);
  if (!text->in->available && (got == 0 || fresh[got - 1] != '\n'))
    fresh[got++] = '\n';
  text->filled += got;
  const char *last = memrchr(fresh, '\n', got);
  if (last)
    text->end = last + 1;
  return OL_OK;
}

ol_status ol_text_fill(ol_text *text, ol_error *err) {
  if (text->at != text->end || !text->in || !text->in->available)
    return OL_OK;
  if (text->buffer) {
    text->filled -= (size_t)(text->end - text->buffer);
    memmove(text->buffer, text->end, text->filled);
  } else {
    OL_TRY(begin_text(text->in, err));
  }
  do {
    if (text->filled > OL_LONGEST_LINE)
      return ol_fail_at(err, text->line + 1, "it is longer than the limit of %d MiB",
                        OL_LONGEST_LINE >> 20);
    OL_TRY(read_more(text, err));
  } while (text->at == text->end);
  return OL_OK;
}

ol_status ol_text_line(ol_text *text, const char **line, ol_error *err) {
  OL_TRY(ol_text_fill(text, err));
  *line = text->at == text->end ? NULL : text->at;
  if (*line) {
    text->at = (const char *)memchr(text->at, '\n', (size_t)(text->end - text->at)) + 1;
    text->line++;
  }
  return OL_OK;
}

void ol_text_free(ol_text *text) {
  ol_free(text->buffer);
  *text = (ol_text){.in = text->in};
}

ol_excerpt ol_excerpt_of(const char *at, size_t length) {
  ol_excerpt excerpt = {0};
  size_t kept = length;
  if (length >= sizeof excerpt.text) {
    kept = sizeof excerpt.text - sizeof "...";
    while (kept && (at[kept] & 0xC0) == 0x80) /* not in the middle of a UTF-8 character */
      kept--;
    memcpy(excerpt.text + kept, "...", sizeof "...");
  }
  for (size_t i = 0; i < kept; i++)
    excerpt.text[i] = (char)((unsigned char)at[i] < ' ' ? '?' : at[i]);
  return excerpt;
}

ol_excerpt ol_excerpt_word(const char *at) {
  size_t length = 0;
  while (at[length] != '\n' && !ol_is_blank(at[length]))
    length++;
  return ol_excerpt_of(at, length);
}

void ol_set_line_error(ol_error *err, int64_t line, const char *format, ...) {
  char cause[sizeof err->message];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  ol_error_set(err, OL_IO, "line %" PRId64 ": %s", line, cause);
}
