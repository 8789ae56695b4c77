/* The first lines of a CSV file, and the separator that splits them best. */
#pragma once

#include "io/csv_layout.h"

/* A copy of the first lines, which is read several times. */
typedef struct {
  const ol_csv_hints *hints;
  char *lines;
  ol_text start, text;
  ol_record record;
  int *numbers, *texts; /* how many cells of each kind a column has */
} ol_csv_sample;

ol_status ol_sample_take(ol_csv_sample *s, ol_text *text, ol_error *err);
void ol_sample_restart(ol_csv_sample *s);
/* A record that does not parse has no cells here: it may be a title, or the separator is wrong. */
ol_status ol_sample_next(ol_csv_sample *s, char separator, bool *found, ol_error *err);
ol_cell_meaning ol_sample_meaning(const ol_csv_sample *s, int64_t column);

/* Starts `layout` with the separator and the width. */
ol_status ol_sample_choose_separator(ol_csv_sample *s, ol_csv_layout *layout, ol_error *err);
