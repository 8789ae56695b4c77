/* Splits CSV text into records of cells. Blanks around a cell are dropped. */
#pragma once

#include "io/text.h"

enum { OL_CSV_MOST_COLUMNS = 1 << 22 };

/* Not terminated, but the byte after it can be read and is no part of a number. */
typedef struct {
  const char *text;
  size_t length;
} ol_cell;

/* It starts as {0}, and holds its cells until the text moves on. */
typedef struct {
  int64_t line;   /* where it starts */
  int64_t count;  /* 0 at the end of the file */
  int64_t filled; /* the count without the empty cells at the end */
  ol_cell *cells;
  char *unquoted;
  bool one_column; /* given: a line of "" is then a missing cell, as pandas writes it */
} ol_record;

/* Reads the next record that has anything in it. A space as the separator stands for any run of
 * blanks. After a malformed record, reading can go on with the next line. */
ol_status ol_record_read(ol_record *record, ol_text *text, char separator, ol_error *err);
void ol_record_free(ol_record *record);
