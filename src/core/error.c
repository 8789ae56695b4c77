#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>

void ol_error_set(ol_error *err, ol_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(err->message, sizeof err->message, format, arguments);
  va_end(arguments);
  err->status = status;
}
