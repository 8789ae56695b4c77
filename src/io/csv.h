/* CSV tables. The file is read twice: once to learn what each column holds, then for its values. */
#pragma once

#include "core/memory.h"
#include "core/tensor.h"
#include "io/csv_column.h"
#include "io/csv_layout.h"

#include <stdio.h>

/* It starts as {0}. */
typedef struct {
  int64_t rows, width;
  ol_column *columns;
  ol_record record; /* the current row, which has at least `width` cells */

  ol_csv_hints hints;
  ol_csv_layout layout;
  ol_text text;
  ol_pool pool;
} ol_csv;

/* The first pass, which leaves the table before its first row. `in` and the hints' words must
 * outlive it. Free it after a failure too. */
ol_status ol_csv_open(ol_csv *csv, ol_input *in, const ol_csv_hints *hints, ol_error *err);
void ol_csv_free(ol_csv *csv);

/* Call it `rows` times. */
ol_status ol_csv_next_row(ol_csv *csv, ol_error *err);
/* Of the current row, in a column that passed ol_column_check_numbers. NaN if it is missing. */
double ol_csv_number(const ol_csv *csv, int64_t column);

/* A table of numbers alone, as a matrix; one column gives a vector. It is float64, unless it
 * holds integers alone and some reach 2^53. */
ol_status ol_csv_parse_numbers(ol_input *in, ol_tensor *out, ol_error *err);
/* An ol_writer whose content is a tensor. */
ol_status ol_csv_write_numbers(FILE *file, const void *tensor, ol_error *err);
