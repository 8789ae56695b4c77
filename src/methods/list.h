/* The built-in methods. */
#pragma once

#include "solve/method.h"

#define OL_METHOD(name) extern const ol_method ol_method_##name;
#include "methods/list.def"
#undef OL_METHOD

/* Ends with NULL. */
extern const ol_method *const ol_methods[];

/* NULL if there is none. */
const ol_method *ol_find_method(const char *name);
