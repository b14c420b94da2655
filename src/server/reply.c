#include "server/reply.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

reply *reply_encode(wire_reply contents) {
    text message = {0};
    reply *r = wire_write_reply(&contents, &message) ? NULL : malloc(sizeof *r + message.size);
    if (r) {
        *r = (reply){.holders = 1, .verdict = contents.verdict, .size = message.size};
        memcpy(r->bytes, message.data, message.size);
    }
    text_free(&message);
    return r;
}

reply *reply_decline(const char *format, ...) {
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    return reply_encode((wire_reply){WIRE_DECLINED, JIT_OK, slice_of(reason)});
}

reply *reply_failure(void) {
    return reply_encode(wire_reply_of(jit_last_status(), (slice){0}));
}

reply *reply_hold(reply *r) {
    if (r)
        r->holders++;
    return r;
}

void reply_drop(reply *r) {
    if (r && --r->holders == 0)
        free(r);
}

const char *reply_text(const reply *r) {
    wire_reply contents;
    return r && wire_read_reply(wire_body((slice){r->bytes, r->size}), &contents) == JIT_OK
               ? contents.payload.data
               : "out of memory";
}
