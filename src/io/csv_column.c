#include "io/csv_column.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static void note(ol_example *example, ol_cell cell, int64_t line) {
  if (!example->line)
    *example = (ol_example){line, ol_excerpt_of(cell.text, cell.length)};
}

static void observe_text(ol_column *c, ol_cell cell, int64_t line) {
  c->texts++;
  note(&c->text, cell, line);
  c->garbled += ol_cell_is_garbled(cell);
  c->text_only_on_top = c->texts == 1 && c->numbers == 0;
  c->has_prose = c->has_prose || memchr(cell.text, '\n', cell.length);
  c->texts_differ = c->texts_differ ||
                    strcmp(c->text.excerpt.text, ol_excerpt_of(cell.text, cell.length).text) != 0;
}

void ol_column_observe(ol_column *column, ol_cell cell, const ol_cell_meaning *meaning,
                       int64_t line) {
  column->has_content |= cell.length > 0;
  if (meaning->kind == OL_CELL_TEXT)
    observe_text(column, cell, line);
  if (meaning->kind != OL_CELL_NUMBER)
    return;
  if (column->numbers++ == 0)
    column->unit = meaning->unit;
  else if (meaning->unit != column->unit)
    note(&column->other_unit, cell, line);
  double size = fabs(meaning->value[OL_DECIMAL_POINT]);
  column->has_fraction |= size > 0 && size < 1;
  for (int mark = 0; mark < OL_DECIMAL_MARKS; mark++) {
    if (!meaning->valid[!mark]) {
      note(&column->needs[mark], cell, line);
      column->proves_grouping[mark] |= meaning->grouped[mark];
    } else if (meaning->grouped[mark]) {
      note(&column->doubtful[mark], cell, line);
    }
  }
}

/* Words among numbers are mistakes if they are rare, or one word that stands for a gap, or
 * numbers gone wrong. Otherwise the column holds codes, of which some are all digits. */
static bool holds_text(const ol_column *c) {
  if (c->texts == 0 || c->numbers == 0 || c->has_prose)
    return c->texts > 0;
  bool rare = c->texts <= 2 || 10 * c->texts <= c->numbers;
  return c->garbled < c->texts && !(c->numbers > c->texts && (rare || !c->texts_differ));
}

/* A decimal mark counts as proved if some number needs it and none needs the other. */
static int proved_mark(bool needs_point, bool needs_comma) {
  return needs_point == needs_comma ? -1 : needs_comma ? OL_DECIMAL_COMMA : OL_DECIMAL_POINT;
}

static void decide_mark(ol_column *c, int file_mark, char separator) {
  const ol_example *point = &c->needs[OL_DECIMAL_POINT], *comma = &c->needs[OL_DECIMAL_COMMA];
  if (point->line && comma->line) {
    c->mark = point->line < comma->line ? OL_DECIMAL_POINT : OL_DECIMAL_COMMA;
    c->fault = &c->needs[!c->mark];
    return;
  }
  int own_mark = proved_mark(point->line, comma->line);
  c->mark = own_mark >= 0      ? (ol_decimal_mark)own_mark
            : file_mark >= 0   ? (ol_decimal_mark)file_mark
            : separator == ';' ? OL_DECIMAL_COMMA /* by custom */
                               : OL_DECIMAL_POINT;
  /* Among fractions, "2,345" may as well be a slip of the hand as two thousand and some. */
  bool whole_numbers =
      own_mark < 0 && file_mark >= 0 && !c->doubtful[!c->mark].line && !c->has_fraction;
  if (c->doubtful[c->mark].line && !c->proves_grouping[c->mark] && !whole_numbers)
    c->fault = &c->doubtful[c->mark];
}

void ol_columns_decide(ol_column *columns, int64_t count, char separator, int decimal) {
  bool needed[OL_DECIMAL_MARKS] = {false};
  for (ol_column *c = columns; c < columns + count; c++) {
    c->is_text = holds_text(c);
    for (int mark = 0; mark < OL_DECIMAL_MARKS; mark++)
      needed[mark] |= c->texts == 0 && c->needs[mark].line;
  }
  int file_mark = proved_mark(needed[OL_DECIMAL_POINT], needed[OL_DECIMAL_COMMA]);
  for (ol_column *c = columns; c < columns + count; c++) {
    if (c->texts) {
      c->fault = &c->text;
    } else if (c->other_unit.line) {
      c->fault = &c->other_unit;
    } else if (decimal < 0) {
      decide_mark(c, file_mark, separator);
    } else {
      c->mark = (ol_decimal_mark)decimal;
      c->fault = c->needs[!decimal].line ? &c->needs[!decimal] : NULL;
    }
  }
}

static const char *describe_fault(const ol_column *c) {
  if (c->fault == &c->other_unit)
    return "differs from the column's first number in its currency or percent sign; correct it, or "
           "with ol.load_csv list the column in text";
  if (c->fault == &c->text && c->text_only_on_top && !c->is_text)
    return "is not a number, as the cells below it are; correct it, or if this row holds units or "
           "names, leave out the lines above it with ol.load_csv's option skip";
  if (c->fault == &c->text)
    return c->is_text ? "is text, not a number; ol.load_csv reads tables with text"
                      : "is not a number, in a column of numbers; correct it, or with ol.load_csv "
                        "list it in missing_values, or the column in text or one_hot";
  if (c->fault == &c->doubtful[c->mark])
    return "could have a decimal mark or a thousands separator; pass decimal = '.' or "
           "decimal = ',' to ol.load_csv";
  return c->mark == OL_DECIMAL_POINT ? "is not a number with a decimal point, as this column's are"
                                     : "is not a number with a decimal comma, as this column's are";
}

ol_status ol_column_check_numbers(const ol_column *column, int64_t position, ol_error *err) {
  if (!column->fault)
    return OL_OK;
  char name[sizeof(ol_excerpt) + 8] = "";
  if (column->name.length)
    snprintf(name, sizeof name, " ('%s')",
             ol_excerpt_of(column->name.text, column->name.length).text);
  return ol_fail(err, OL_IO, "line %" PRId64 ", column %" PRId64 "%s: '%s' %s", column->fault->line,
                 position + 1, name, column->fault->excerpt.text, describe_fault(column));
}
