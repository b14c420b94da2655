// A manifest lists kernels, one a line. docs/deployment.md gives the format.
#pragma once

#include "base/map.h"
#include "deploy/targets.h"
#include "supply/supply.h"

enum { MAX_MANIFEST_BYTES = 64 << 20, MAX_MANIFEST_KERNELS = 50000 };
// With nobody to report them to, about this many bytes of problems go in the error.
enum { PROBLEMS_KEPT = 6000 };

// One kernel of one type, or a user's source. The first fields are as in a code_request.
typedef struct {
    request_kind kind;
    slice text;
    jit_dtype dtype;
    program *program;
    unsigned line; // zero if it came from a pack or a cache
    target_set targets;
} manifest_kernel;

#define EVERY_TARGET (~(target_set)0)

// What tells one kernel from another.
static inline slice manifest_meaning(const manifest_kernel *k) {
    return k->kind == REQUEST_KERNEL ? slice_of(k->program->canonical) : k->text;
}

// Zeroed but for the first three fields, which are optional, it is empty.
typedef struct {
    // Is told of each bad line: "NAME:LINE:COLUMN: cause".
    void (*report)(const char *problem, void *user);
    void *user;
    // Appends a file that a source line names. Without it, such a line is bad.
    jit_status (*read_file)(const char *manifest_name, const char *path, text *contents);

    manifest_kernel *kernels; // in the order of the lines, each meaning once
    size_t count, capacity;
    map seen; // from a meaning to its index
    arena memory;
} manifest;

// Adds the kernels of every good line, and fails if any is bad. The error has the count of bad
// lines and, if there is no `report`, the first of them. It keeps no pointer to the bytes.
jit_status manifest_parse(manifest *m, slice bytes, const char *name);
// The same for a file, with source lines' files found from its folder.
jit_status manifest_read(manifest *m, const char *path);
void manifest_free(manifest *m);

// Takes the program, and copies the text.
jit_status manifest_add(manifest *m, manifest_kernel k);
// Gives more targets to the kernel of this meaning, if there is one.
bool manifest_extend(manifest *m, request_kind kind, slice meaning, target_set targets);
// Tells `report`. With none, the first few problems are kept, each on a new line.
void manifest_report(const manifest *m, const char *problem, text *kept);

// Everything that the kernel needs on the target, and how many requests that is. A user's source
// needs none on the CPU, where it cannot run.
size_t manifest_requests(const manifest_kernel *k, const target *t,
                         code_request requests[VARIANT_COUNT]);
