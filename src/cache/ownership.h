// Whose file lies at the cache's path. This is told from its bytes, since SQLite may change a
// database that it only reads, by finishing what the journal holds.
#pragma once

#include "cache/database.h"

typedef enum {
    FILE_OURS, // a cache, sound or not, or a file that is still blank
    FILE_PACK,
    FILE_FOREIGN, // another program's database
    FILE_UNKNOWN, // a cache that damage has disguised, or some other kind of file
} ownership;

// No statement may have run yet. A database that failed to open is FILE_OURS.
ownership ownership_of(database *db);
