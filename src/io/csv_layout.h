/* Finds the table in a CSV file: its separator, its width, and the line where it starts. */
#pragma once

#include "io/csv_cell.h"

/* What the user says of the file. */
typedef struct {
  char separator;             /* or 0 */
  int64_t skip;               /* lines above the table, or -1 */
  int64_t footer;             /* rows below it, or -1 */
  int header;                 /* 0, 1 or -1 */
  int decimal;                /* an ol_decimal_mark, or -1 */
  const char *const *missing; /* as for ol_cell_read */
} ol_csv_hints;

#define OL_CSV_NO_HINTS ((ol_csv_hints){.skip = -1, .footer = -1, .header = -1, .decimal = -1})

typedef struct {
  char separator;
  int64_t width;
  int64_t least_width; /* less if the rows end with empty cells, which a row may then leave out */
  int64_t first_line;
  bool has_header;
} ol_csv_layout;

/* Judges by the first rows. Leaves `text` anywhere. */
ol_status ol_csv_find_layout(ol_text *text, const ol_csv_hints *hints, ol_csv_layout *layout,
                             ol_error *err);
