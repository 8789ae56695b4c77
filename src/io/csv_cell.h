/* What one cell of a CSV file says. */
#pragma once

#include "io/csv_record.h"

typedef enum { OL_DECIMAL_POINT, OL_DECIMAL_COMMA, OL_DECIMAL_MARKS } ol_decimal_mark;

typedef enum { OL_CELL_MISSING, OL_CELL_NUMBER, OL_CELL_TEXT } ol_cell_kind;

/* "1,234" is a number with either decimal mark, and a different one with each. */
typedef struct {
  ol_cell_kind kind;
  bool valid[OL_DECIMAL_MARKS];
  bool grouped[OL_DECIMAL_MARKS]; /* read so, it has the other mark between its thousands */
  int32_t unit;                   /* the code point of its currency or percent sign, or 0 */
  double value[OL_DECIMAL_MARKS];
} ol_cell_meaning;

/* `missing` lists further words for a missing value. It ends with NULL, and may be NULL. */
ol_cell_meaning ol_cell_read(ol_cell cell, const char *const *missing);

ol_cell ol_cell_trim(ol_cell cell);
bool ol_cell_has_letter(ol_cell cell);
/* Whether a cell of text is a number gone wrong: "1.2.3", "#VALUE!" */
bool ol_cell_is_garbled(ol_cell cell);
