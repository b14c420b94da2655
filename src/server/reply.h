// A reply, encoded once and shared by the memory tier and every connection that is sending it. Any
// thread may make one; only the loop's may hold or drop it.
#pragma once

#include "client/wire.h"

typedef struct {
    unsigned holders;
    unsigned memo_entries; // how many of the holders are
    wire_verdict verdict;
    size_t size;
    char bytes[];
} reply;

// Each gives NULL when there is no memory, which every function that takes a reply accepts.
reply *reply_encode(wire_reply contents);
PRINTF_LIKE(1) reply *reply_decline(const char *format, ...);
// This thread's last error.
reply *reply_failure(void);

reply *reply_hold(reply *r);
void reply_drop(reply *r);

// The payload as a string, such as why it failed or was declined.
const char *reply_text(const reply *r);

static inline bool reply_is_done(const reply *r) {
    return r && r->verdict == WIRE_DONE;
}
