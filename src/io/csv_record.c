/* Most lines have no quoted cell and are split where they lie; libcsv reads the others. */
#include "io/csv_record.h"

#include "core/memory.h"

#include <csv.h>
#include <string.h>

static ol_status grow_cells(ol_record *record, int64_t *room, ol_error *err) {
  if (record->count >= OL_CSV_MOST_COLUMNS)
    return ol_fail_at(err, record->line, "it has more than the limit of %d cells",
                      OL_CSV_MOST_COLUMNS);
  OL_TRY(ol_reserve(&record->cells, record->count + 1, sizeof(ol_cell), err));
  *room = ol_min((int64_t)(ol_capacity(record->cells) / sizeof(ol_cell)), OL_CSV_MOST_COLUMNS);
  return OL_OK;
}

static void add_cell(ol_record *record, const char *text, size_t length) {
  record->cells[record->count++] = (ol_cell){text, length};
  if (length)
    record->filled = record->count;
}

/* Stops with `*quoted` set at a cell that opens with a quote. */
static ol_status split_line(ol_record *record, const char *at, char separator, bool *quoted,
                            ol_error *err) {
  char other = (char)(separator == ' ' ? '\t' : separator);
  for (int64_t room = 0;; at++) {
    while (ol_is_blank(*at) && (*at != '\t' || separator != '\t'))
      at++;
    *quoted = *at == '"';
    if (*quoted || (*at == '\n' && separator == ' '))
      return OL_OK;
    const char *first = at;
    while (*at != separator && *at != other && *at != '\n')
      at++;
    const char *last = at;
    while (last > first && ol_is_blank(last[-1]))
      last--;
    if (record->count >= room)
      OL_TRY(grow_cells(record, &room, err));
    add_cell(record, first, (size_t)(last - first));
    if (*at == '\n')
      return OL_OK;
  }
}

typedef struct {
  ol_record *record;
  char separator;
  size_t used; /* of record->unquoted, where the cells lie one after another, each with a NUL */
  int64_t room;
  bool ended;
  ol_status status;
  ol_error *err;
} unquoting;

static ol_status keep_cell(unquoting *u, const char *text, size_t length) {
  ol_record *record = u->record;
  if (record->count >= u->room)
    OL_TRY(grow_cells(record, &u->room, u->err));
  OL_TRY(ol_reserve(&record->unquoted, (int64_t)(u->used + length + 1), 1, u->err));
  memcpy(record->unquoted + u->used, text, length);
  u->used += length;
  record->unquoted[u->used++] = '\0';
  add_cell(record, NULL, length);
  return OL_OK;
}

/* `text` is NULL for an empty cell without quotes. */
static void on_cell(void *text, size_t length, void *context) {
  unquoting *u = context;
  if (u->status == OL_OK && (text || u->separator != ' '))
    u->status = keep_cell(u, text ? text : "", length);
}

static void on_record_end(int terminator, void *context) {
  (void)terminator;
  ((unquoting *)context)->ended = true;
}

static ol_status feed_lines(unquoting *u, struct csv_parser *parser, ol_text *text,
                            const char *line) {
  for (size_t total = 0; line && total <= OL_LONGEST_LINE;) {
    size_t length = (size_t)(text->at - line);
    total += length;
    if (csv_parse(parser, line, length, on_cell, on_record_end, u) != length)
      return csv_error(parser) == CSV_EPARSE
                 ? ol_fail_at(u->err, u->record->line,
                              "a stray quote; inside a quoted cell, a quote is written twice")
                 : ol_fail(u->err, OL_NO_MEMORY, "not enough memory for a quoted cell");
    if (u->ended || u->status != OL_OK)
      return u->status;
    OL_TRY(ol_text_line(text, &line, u->err));
  }
  return ol_fail_at(u->err, u->record->line, "a quote opens here and is never closed");
}

static ol_status split_quoted(ol_record *record, ol_text *text, const char *line, char separator,
                              ol_error *err) {
  struct csv_parser parser;
  csv_init(&parser, CSV_STRICT | CSV_EMPTY_IS_NULL);
  csv_set_delim(&parser, (unsigned char)separator);
  csv_set_blk_size(&parser, 1 << 15);
  record->count = record->filled = 0;
  unquoting u = {.record = record, .separator = separator, .err = err};
  ol_status status = feed_lines(&u, &parser, text, line);
  csv_free(&parser);
  const char *at = record->unquoted;
  for (int64_t j = 0; j < record->count; j++) {
    record->cells[j].text = at;
    at += record->cells[j].length + 1;
  }
  return status;
}

ol_status ol_record_read(ol_record *record, ol_text *text, char separator, ol_error *err) {
  bool quoted;
  do {
    const char *line;
    record->count = record->filled = 0;
    OL_TRY(ol_text_line(text, &line, err));
    if (!line)
      return OL_OK;
    record->line = text->line;
    OL_TRY(split_line(record, line, separator, &quoted, err));
    if (quoted)
      OL_TRY(split_quoted(record, text, line, separator, err));
  } while (record->filled == 0 && !(record->one_column && quoted));
  return OL_OK;
}

void ol_record_free(ol_record *record) {
  ol_free(record->cells);
  ol_free(record->unquoted);
  *record = (ol_record){0};
}
