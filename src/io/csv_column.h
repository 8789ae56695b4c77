/* Decides from all of a column's cells whether it holds numbers, and with which decimal mark. */
#pragma once

#include "io/csv_cell.h"

/* The first cell of some kind, for messages. Line 0 means that there is none. */
typedef struct {
  int64_t line;
  ol_excerpt excerpt;
} ol_example;

/* It starts as {0}. */
typedef struct {
  ol_cell name; /* empty if it has none */
  bool is_text; /* these two are set by ol_columns_decide */
  ol_decimal_mark mark;

  bool has_content;
  int64_t numbers, texts;
  int64_t garbled;              /* texts such as "1.2.3" */
  bool texts_differ, has_prose; /* prose spans lines */
  bool text_only_on_top, has_fraction;
  int32_t unit; /* of its first number */
  ol_example text, other_unit;
  /* For each mark: a number that only it explains, and one that it would read as thousands. */
  ol_example needs[OL_DECIMAL_MARKS], doubtful[OL_DECIMAL_MARKS];
  bool proves_grouping[OL_DECIMAL_MARKS];
  const ol_example *fault; /* why its numbers cannot be read, or NULL */
} ol_column;

void ol_column_observe(ol_column *column, ol_cell cell, const ol_cell_meaning *meaning,
                       int64_t line);

/* `decimal` is an ol_decimal_mark, or -1 to work it out. */
void ol_columns_decide(ol_column *columns, int64_t count, char separator, int decimal);

/* Fails unless the column at `position`, from 0, can be read as numbers. */
ol_status ol_column_check_numbers(const ol_column *column, int64_t position, ol_error *err);
