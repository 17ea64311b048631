/* The message behind a failing status. */
#ifndef LW_BASE_STATUS_H
#define LW_BASE_STATUS_H

#include <stdarg.h>

#include "lanewise.h"

#define PRINTF_LIKE(format_at, arguments_at)                                                       \
    __attribute__((format(printf, format_at, arguments_at)))

/* Records the message for lw_last_error and returns the status. */
PRINTF_LIKE(2, 3) __attribute__((cold)) lw_status fail(lw_status status, const char *format, ...);
PRINTF_LIKE(1, 0) void set_message(const char *format, va_list arguments);

#endif
