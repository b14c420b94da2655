#include "cache/ownership.h"

#include "cache/entries.h"

#include <endian.h>
#include <string.h>

// Places in SQLite's header, from its description of the file format.
enum {
    SCHEMA_CHANGES_AT = 40,
    AUTO_VACUUM_AT = 52,
    VERSION_AT = 60,
    FILE_ID_AT = 68,
    HEADER_SIZE = 100,
    FIRST_PAGE_SIZE = 4096,
};

static const char magic[] = "SQLite format 3";

static uint32_t number_at(const char *header, size_t at) {
    uint32_t number;
    memcpy(&number, header + at, sizeof number);
    return be32toh(number);
}

// It reads through SQLite's own descriptor: closing another would drop the locks that the host
// program holds on the file. What lies past the end reads as zeros.
ownership ownership_of(database *db) {
    sqlite3_file *file = NULL;
    if (!db->failure)
        sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    char header[HEADER_SIZE];
    if (file && file->pMethods->xRead(file, header, sizeof header, 0) == SQLITE_OK &&
        number_at(header, FILE_ID_AT) == CACHE_FILE_ID)
        return FILE_OURS; // as at every hit
    sqlite3_int64 size = 0;
    char page[FIRST_PAGE_SIZE] = "";
    int result = file ? file->pMethods->xFileSize(file, &size) : SQLITE_IOERR;
    if (result == SQLITE_OK)
        result = file->pMethods->xRead(file, page, sizeof page, 0);
    if (result != SQLITE_OK && result != SQLITE_IOERR_SHORT_READ) {
        database_fail(db, SQLITE_IOERR, "it cannot be read");
        return FILE_OURS;
    }
    uint32_t id = number_at(page, FILE_ID_AT);
    // An empty file may have become a cache since its size was taken. But SQLite also gives the
    // size zero to a file of one byte.
    if (id == CACHE_FILE_ID || (size == 0 && (!page[0] || page[1])))
        return FILE_OURS;
    if (id == PACK_FILE_ID)
        return FILE_PACK;
    if (size < HEADER_SIZE || memcmp(page, magic, sizeof magic) != 0)
        return FILE_UNKNOWN;
    // A cache gets its auto-vacuum mark in a transaction of its own, before anything else.
    if (!number_at(page, AUTO_VACUUM_AT))
        return FILE_FOREIGN;
    if (!id && !number_at(page, VERSION_AT) && !number_at(page, SCHEMA_CHANGES_AT))
        return FILE_OURS;
    return memmem(page, sizeof page, MODULES_TABLE, strlen(MODULES_TABLE)) ? FILE_UNKNOWN
                                                                           : FILE_FOREIGN;
}
