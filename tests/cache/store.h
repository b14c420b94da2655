// A cache in the sandbox, filled with made-up modules: number n has the kernel "kernel n".
#pragma once

#include "cache/upkeep.h"
#include "support/process.h"
#include "support/sandbox.h"

enum { CODE_SIZE = 6000 }; // more than a page, so that overflow chains are tested too

// With the settings that the environment has now. It lasts until the test ends.
const cache *open_cache(void);

cache_key key_number(int n);
slice code_number(int n);
jit_status store_number(const cache *c, int n);
// Fails the test if it finds any code but the right one.
bool finds_number(const cache *c, int n);

// Runs SQL on a file, as another program would, and gives the connection.
sqlite3 *run_sql(const char *path, const char *sql);
void assert_verifies(const cache *c);
