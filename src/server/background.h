// The executor serves one request at a time, so it fetches code in other threads: a run that needs
// a compile is put off, and holds up no other.
#pragma once

#include "supply/supply.h"

// As fetch_code(), for one thread to call. Unless the code comes at once, it fails as interrupted
// and the fetch goes on, for a later call to collect. What the request borrows must last for ever.
jit_status background_fetch(supply *s, const code_request *request, text *code);
