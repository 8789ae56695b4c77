/* Reads a Lua table of options into structs, by their rows (core/option.h). */
#pragma once

#include "bind/context.h"
#include "core/option.h"

typedef struct {
  const ol_option *options; /* may be NULL */
  void *values;
} olb_option_group;

/* Gives every field its default, then its value from the table at `index`, which may be nil. A key
 * that no group has, or a value out of range, raises. A key in several groups sets them all. */
void olb_read_option_groups(lua_State *L, int index, const olb_option_group *groups, int count);
void olb_read_options(lua_State *L, int index, const ol_option *options, void *values);

/* Pushes one field of the table at `index`, which may be nil, and gives its type. */
int olb_push_option(lua_State *L, int index, const char *name);

/* The number at `index`, or an error that calls it `what`. */
double olb_check_in_range(lua_State *L, int index, const char *what, ol_range range);

/* The position of the string at `index` in `choices`, or an error that suggests the nearest. */
int olb_check_choice(lua_State *L, int index, const char *what, const char *const *choices);
