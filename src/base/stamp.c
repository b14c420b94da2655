#include "base/stamp.h"

#include "base/settings.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

// Each line is "SIZE SECONDS.NANOSECONDS<tab>PATH". One about the search starts with this, and has
// the size and time of the file that was offered.
#define SEARCH_MARK "?"
#define MISSING "-1 0.000000000"

typedef struct {
    char text[64];
} facts;

static facts facts_of(const char *path) {
    facts f = {MISSING};
    struct stat about;
    if (stat(path, &about) == 0)
        snprintf(f.text, sizeof f.text, "%jd %jd.%09ld", (intmax_t)about.st_size,
                 (intmax_t)about.st_mtim.tv_sec, about.st_mtim.tv_nsec);
    return f;
}

static facts facts_of_namesake(slice folder, const char *library) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/%s", SLICE_ARGS(folder), basename(library));
    return facts_of(path);
}

static facts facts_of_offer(const char *library) {
    facts f = {MISSING};
    slice rest = slice_of(environment_get("LD_LIBRARY_PATH") ?: ""), folder;
    while (strcmp(f.text, MISSING) == 0 && slice_next(&rest, ':', &folder))
        f = facts_of_namesake(folder, library);
    return f;
}

static bool is_that_file(facts f, const char *library) {
    return strchr(library, '/') && strcmp(f.text, facts_of(library).text) == 0;
}

void stamp_add(text *stamp, const char *path) {
    text_format(stamp, "%s\t%s\n", facts_of(path).text, path);
}

void stamp_add_search(text *stamp, const char *library, const char *home) {
    facts offer = facts_of_offer(library);
    slice folder = {home, home ? (size_t)(basename(home) - home) : 0};
    bool was_needless = home && is_that_file(offer, library) &&
                        is_that_file(facts_of_namesake(folder, library), library);
    text_format(stamp, SEARCH_MARK "%s\t%s\n", was_needless ? MISSING : offer.text, library);
}

// Takes the next line of one kind. `path` has room for PATH_MAX.
static bool next_line(slice *rest, bool about_search, slice *recorded, char *path) {
    for (slice line; slice_next(rest, '\n', &line);) {
        if ((line.data[0] == *SEARCH_MARK) != about_search)
            continue;
        slice_next(&line, '\t', recorded);
        *recorded = (slice){recorded->data + about_search, recorded->size - about_search};
        snprintf(path, PATH_MAX, "%.*s", SLICE_ARGS(line));
        return true;
    }
    return false;
}

bool stamp_is_current(slice stamp) {
    char path[PATH_MAX];
    for (slice recorded; next_line(&stamp, false, &recorded, path);)
        if (!slice_is(recorded, facts_of(path).text))
            return false;
    return true;
}

bool stamp_suits_search(slice stamp) {
    char library[PATH_MAX];
    for (slice recorded; next_line(&stamp, true, &recorded, library);) {
        facts offer = facts_of_offer(library);
        if (!slice_is(recorded, offer.text) && !is_that_file(offer, library))
            return false;
    }
    return true;
}
