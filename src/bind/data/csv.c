/* The reader behind ol.load_csv (lua/optlua/csv.lua), which picks the columns and codes labels. */
#include "io/csv.h"

#include "bind/data/path.h"
#include "bind/module.h"
#include "bind/options.h"
#include "bind/tensor.h"

#include <limits.h>
#include <string.h>
#include <utf8proc.h>

typedef struct {
  ol_input in;
  ol_csv csv;
  ol_pool pool;
  const char *path;
} table;

static void release_table(void *self) {
  table *t = self;
  ol_csv_free(&t->csv);
  ol_input_close(&t->in);
  ol_pool_free(&t->pool);
}

static const olb_class table_class;

static void check(lua_State *L, const table *t, ol_status status, ol_error *err) {
  if (ol_blame(t->path, status, err) != OL_OK)
    olb_error(L, "load_csv: %s", err->message);
}

static const char *keep_string(lua_State *L, table *t, int index) {
  size_t length;
  const char *text = lua_tolstring(L, index, &length);
  return memcpy(olb_take(L, &t->pool, (int64_t)length + 1, 1), text, length);
}

static char read_separator(lua_State *L) {
  if (olb_push_option(L, 2, "separator") == LUA_TNIL)
    return 0;
  const char *text = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "";
  if (strlen(text) != 1 || !strchr(",;|: \t~^#&@!$%*/\\=_\x01\x1F", *text))
    olb_error(L, "option 'separator' must be one character such as ',', ';', '\\t' or ' '");
  return *text;
}

static const char *const *read_missing_values(lua_State *L, table *t) {
  int type = olb_push_option(L, 2, "missing_values");
  if (type == LUA_TNIL)
    return NULL;
  lua_Unsigned count = type == LUA_TTABLE ? lua_rawlen(L, -1) : 0;
  const char **words = olb_take(L, &t->pool, (int64_t)count + 1, sizeof *words);
  lua_Unsigned found = 0;
  for (; found < count && lua_rawgeti(L, -1, (lua_Integer)found + 1) == LUA_TSTRING; lua_pop(L, 1))
    words[found++] = keep_string(L, t, -1);
  if (type != LUA_TTABLE || found < count)
    olb_error(L, "option 'missing_values' must be a list of strings, such as {'-', '-999'}");
  return words;
}

/* Checks every option of ol.load_csv, and keeps those that concern the reader. */
static ol_csv_hints read_hints(lua_State *L, table *t) {
  typedef struct {
    int64_t skip, footer;
    bool header;
    int decimal, missing, labels;
  } values;
  static const char *const marks[] = {".", ",", NULL}, *const gaps[] = {"nan", "drop", NULL},
                           *const spellings[] = {"exact", "merge", NULL};
  static const ol_option options[] = {
      OL_INTEGER(values, skip, -1, OL_NON_NEGATIVE),
      OL_INTEGER(values, footer, -1, OL_NON_NEGATIVE),
      OL_BOOLEAN(values, header, false),
      OL_CHOICE(values, decimal, -1, marks),
      OL_CHOICE(values, missing, 0, gaps),
      OL_CHOICE(values, labels, -1, spellings),
      OL_OTHER("separator"),
      OL_OTHER("missing_values"),
      OL_OTHER("target"),
      OL_OTHER("classes"),
      OL_OTHER("columns"),
      OL_OTHER("one_hot"),
      OL_OTHER("text"),
      {0},
  };
  values given;
  olb_read_options(L, 2, options, &given);
  ol_csv_hints hints = {.skip = given.skip, .footer = given.footer, .decimal = given.decimal};
  hints.header = olb_push_option(L, 2, "header") == LUA_TNIL ? -1 : given.header;
  hints.separator = read_separator(L);
  hints.missing = read_missing_values(L, t);
  return hints;
}

/* t:load_csv(path, options) opens the file, under the name that errors should show. It gives the
 * columns' names, and whether each holds text. */
static int l_open(lua_State *L) {
  table *t = olb_check_object(L, 1, &table_class);
  lua_settop(L, 3);
  lua_rotate(L, 1, -1); /* the path and the options are the user's first two arguments */
  release_table(t);
  olb_check_path(L, 1);
  t->path = keep_string(L, t, 1);
  ol_csv_hints hints = read_hints(L, t);
  ol_error err;
  check(L, t, ol_input_open(&t->in, olb_path_to_read(L, t->path), &err), &err);
  check(L, t, ol_csv_open(&t->csv, &t->in, &hints, &err), &err);
  lua_createtable(L, (int)t->csv.width, 0);
  lua_createtable(L, (int)t->csv.width, 0);
  for (int64_t j = 0; j < t->csv.width; j++) {
    const ol_column *column = &t->csv.columns[j];
    lua_pushlstring(L, column->name.text, column->name.length);
    lua_rawseti(L, -3, j + 1);
    lua_pushboolean(L, column->is_text);
    lua_rawseti(L, -2, j + 1);
  }
  return 2;
}

typedef struct {
  int64_t count;
  int64_t *columns;
} selection;

static selection read_selection(lua_State *L, table *t, int index, bool as_numbers) {
  luaL_checktype(L, index, LUA_TTABLE);
  lua_Unsigned count = lua_rawlen(L, index);
  selection s = {(int64_t)count, olb_take(L, &t->pool, (int64_t)count, sizeof *s.columns)};
  ol_error err;
  for (int64_t k = 0; k < s.count; k++, lua_pop(L, 1)) {
    lua_rawgeti(L, index, k + 1);
    lua_Integer position = lua_tointeger(L, -1);
    luaL_argcheck(L, position >= 1 && position <= t->csv.width, index, "no such column");
    int64_t j = s.columns[k] = position - 1;
    if (as_numbers)
      check(L, t, ol_column_check_numbers(&t->csv.columns[j], j, &err), &err);
  }
  return s;
}

static double *copy_numbers(const ol_csv *csv, const selection *s, double *to) {
  for (int64_t k = 0; k < s->count; k++)
    *to++ = ol_csv_number(csv, s->columns[k]);
  return to;
}

/* t:read(features, targets, texts) takes three lists of positions. It gives a matrix for each of
 * the first two, and for the last a list of strings by position. */
static int l_read(lua_State *L) {
  table *t = olb_check_object(L, 1, &table_class);
  ol_csv *csv = &t->csv;
  selection features = read_selection(L, t, 2, true), targets = read_selection(L, t, 3, true),
            texts = read_selection(L, t, 4, false);
  double *feature_values =
      ol_tensor_data(olb_new_tensor(L, OL_FLOAT64, OL_MATRIX_SHAPE(csv->rows, features.count)));
  double *target_values =
      ol_tensor_data(olb_new_tensor(L, OL_FLOAT64, OL_MATRIX_SHAPE(csv->rows, targets.count)));
  lua_newtable(L);
  for (int64_t k = 0; k < texts.count; k++) {
    lua_createtable(L, (int)ol_min(csv->rows, INT_MAX), 0);
    lua_rawseti(L, -2, texts.columns[k] + 1);
  }
  ol_error err;
  for (int64_t i = 0; i < csv->rows; i++) {
    check(L, t, ol_csv_next_row(csv, &err), &err);
    feature_values = copy_numbers(csv, &features, feature_values);
    target_values = copy_numbers(csv, &targets, target_values);
    for (int64_t k = 0; k < texts.count; k++, lua_pop(L, 1)) {
      ol_cell cell = csv->record.cells[texts.columns[k]];
      lua_rawgeti(L, -1, texts.columns[k] + 1);
      lua_pushlstring(L, cell.text, cell.length);
      lua_rawseti(L, -2, i + 1);
    }
  }
  return 3;
}

/* Text that is not UTF-8 is pushed as it is. */
static void push_normalized(lua_State *L, ol_cell cell, utf8proc_option_t form) {
  const utf8proc_uint8_t *bytes = (const utf8proc_uint8_t *)cell.text;
  utf8proc_ssize_t size = (utf8proc_ssize_t)cell.length;
  form |= UTF8PROC_STABLE | UTF8PROC_COMPOSE;
  utf8proc_ssize_t count = utf8proc_decompose(bytes, size, NULL, 0, form);
  if (count <= 0) {
    lua_pushlstring(L, cell.text, cell.length);
    return;
  }
  utf8proc_int32_t *points = lua_newuserdatauv(L, (size_t)(count + 1) * sizeof *points, 0);
  utf8proc_decompose(bytes, size, points, count, form);
  lua_pushlstring(L, (const char *)points, (size_t)utf8proc_reencode(points, count, form));
  lua_remove(L, -2);
}

/* t:interpret(text, position) gives the text in Unicode's composed form, the same without its
 * letter case, and its number if the column holds numbers. It gives nothing for a missing value.
 * Without a position, the text is a name. */
static int l_interpret(lua_State *L) {
  const table *t = olb_check_object(L, 1, &table_class);
  ol_cell cell;
  cell.text = luaL_checklstring(L, 2, &cell.length);
  cell = ol_cell_trim(cell);
  lua_Integer position = luaL_optinteger(L, 3, 0);
  luaL_argcheck(L, position >= 0 && position <= t->csv.width, 3, "no such column");
  ol_cell_meaning meaning = ol_cell_read(cell, t->csv.hints.missing);
  if (position && meaning.kind == OL_CELL_MISSING)
    return 0;
  push_normalized(L, cell, 0);
  push_normalized(L, cell, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
  if (!position || t->csv.columns[position - 1].fault)
    return 2;
  lua_pushnumber(L, meaning.value[t->csv.columns[position - 1].mark]);
  return 3;
}

static int l_close(lua_State *L) {
  release_table(olb_check_object(L, 1, &table_class));
  return 0;
}

static const olb_class table_class = {
    .name = "CSV reader",
    .size = sizeof(table),
    .release = release_table,
    .metamethods = (const luaL_Reg[]){{"__close", l_close}, {0}},
    .methods =
        (const luaL_Reg[]){{"load_csv", l_open}, {"read", l_read}, {"interpret", l_interpret}, {0}},
};

static int l_csv_reader(lua_State *L) {
  olb_push_object(L, &table_class);
  return 1;
}

void olb_open_csv(lua_State *L) {
  static const luaL_Reg functions[] = {{"csv_reader", l_csv_reader}, {0}};
  olb_add_functions(L, "internal", functions, OLB_HAS_EFFECTS);
}
