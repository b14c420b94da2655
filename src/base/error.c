#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// Enough for a screenful of compiler messages; longer ones are cut.
enum { ERROR_SIZE = 8192 };

static _Thread_local char last_message[ERROR_SIZE];
static _Thread_local jit_status last_status;

void error_set(jit_status status, const char *format, ...) {
    int saved_errno = errno;
    char message[ERROR_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_message, message, strlen(message) + 1);
    last_status = status;
    errno = saved_errno;
}

const char *jit_last_error(void) {
    return last_message;
}

jit_status jit_last_status(void) {
    return last_status;
}
