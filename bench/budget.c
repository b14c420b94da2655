// Each kernel of a manifest against what an AMD card can afford, from the disassembly.
//
//     build/bench/budget MANIFEST TARGET [CAUSES]
//
// The usual variant must have 16-byte loads, no scratch, four waves to a SIMD, and no more vector
// instructions than its bytes pay for. The count takes every instruction of the sweeps once, so it
// includes branches that a usual launch skips. A line of CAUSES excuses one fault: its targets, the
// kernel's name, the fault, the worst figure allowed, and the cause. Any other fault fails the run.
// LLVM_VERSION names the disassembler, by default 22.
#include "base/files.h"
#include "base/lines.h"
#include "deploy/manifest.h"
#include "jit/context.h"
#include "supply/fetch.h"
#include "templates/contents.h"
#include "templates/staged.h"
#include "timing.h"

#include <string.h>
#include <unistd.h>

// The card's peak in lane instructions a second, over the bytes a second of its copy.
static const struct {
    const char *target;
    double instructions_per_byte;
} cards[] = {{"gfx942", 9.8}, {"gfx950", 6.6}};

enum { SIMD_REGISTERS = 512, REGISTER_GRANULE = 8, MOST_WAVES = 8 };

// X(id, name, whether less is worse)
#define MEASURES(X)                                                                                \
    X(INSTRUCTIONS, "instructions", false)                                                         \
    X(LOAD, "load", true)                                                                          \
    X(SCRATCH, "scratch", false)                                                                   \
    X(WAVES, "waves", true)
#define ID(id, name, is_floor) id,
#define ROW(id, name, is_floor) {name, is_floor},
enum { MEASURES(ID) MEASURE_COUNT };
static const struct {
    const char *name;
    bool is_floor;
} measures[] = {MEASURES(ROW)};

typedef struct {
    jit_context *context;
    target target;
    double limits[MEASURE_COUNT];
    text causes, faults;
    unsigned kernels, over, unexcused;
} audit;

static void read_tool(const char *tool, const char *options, const char *path, text *output) {
    char line[1024];
    snprintf(line, sizeof line, "llvm-%s-${LLVM_VERSION:-22} %s %s", tool, options, path);
    FILE *pipe = popen(line, "r"); // NOLINT(cert-env33-c): the words are this program's own
    REQUIRE(pipe);
    while (fgets(line, sizeof line, pipe))
        text_add(output, line);
    REQUIRE(pclose(pipe) == 0 && output->size);
}

static unsigned occurrences(slice in, const char *word) {
    unsigned count = 0;
    const char *end = in.data + in.size;
    for (const char *at = in.data; (at = memmem(at, (size_t)(end - at), word, strlen(word))); at++)
        count++;
    return count;
}

static slice function_in(const text *listing, entry_name function) {
    char label[sizeof function.name + 4];
    snprintf(label, sizeof label, "<%s>:", function.name);
    const char *start = strstr(listing->data, label);
    REQUIRE(start);
    return (slice){start, (size_t)((strstr(start, "\n\n") ?: strchr(start, 0)) - start)};
}

// Prewarmed code holds several variants. Each function's notes are in the order of their keys.
static unsigned note_of(const text *notes, entry_name function, const char *key) {
    char name[sizeof function.name + 4];
    snprintf(name, sizeof name, " %s\n", function.name);
    const char *at = strstr(strstr(notes->data, name) ?: "", key);
    REQUIRE(at);
    return (unsigned)strtoul(at + strlen(key), NULL, 10);
}

// What a lane moves of the operands that have a value for each element or group. Those per column
// stay in the cache, and pay for nothing.
static double bytes_of_lane(const program *p, const target *t, const geometry *g) {
    double bytes = 0;
    if (!g->pass_count) {
        for (size_t i = 0; i < p->input_count + p->output_count; i++)
            bytes += g->width * types[program_operand(p, i)->dtype].size;
        return bytes * g->lane_vectors;
    }
    staged_kernel k;
    REQUIRE(staged_prepare(p, t, g->width, true, &k) == JIT_OK);
    for (unsigned pass = 0; pass < g->pass_count; pass++) {
        staged_vector vectors[MAX_STAGED_VECTORS];
        for (size_t i = staged_vectors(&k, pass, vectors); i-- > 0;)
            bytes += level_has_rows(vectors[i].n->level) ? vectors[i].bytes : 0;
    }
    staged_free(&k);
    return bytes * g->lane_vectors;
}

static void measure_code(const program *p, const target *t, const stored_variant *stored,
                         const char *path, double *figures) {
    static const char *const loads[] = {"global_load_dword ", "global_load_dwordx2",
                                        "global_load_dwordx4"};
    text listing = {0}, notes = {0};
    read_tool("objdump", "-d", path, &listing);
    read_tool("readelf", "--notes", path, &notes);
    const geometry *g = &stored->geometry;
    unsigned registers = REGISTER_GRANULE;
    for (unsigned pass = 0; pass < MAX(g->pass_count, 1); pass++) {
        if (g->pass_count && !(g->passes[pass].has_rows && g->passes[pass].stages))
            continue;
        entry_name function = variant_function(stored->entry, 2 * pass);
        slice code = function_in(&listing, function);
        registers = MAX(registers, note_of(&notes, function, ".vgpr_count:"));
        figures[SCRATCH] += note_of(&notes, function, ".private_segment_fixed_size:");
        figures[INSTRUCTIONS] += occurrences(code, "\tv_") / bytes_of_lane(p, t, g);
        for (size_t i = 0; i < COUNT_OF(loads); i++)
            figures[LOAD] = MAX(figures[LOAD], occurrences(code, loads[i]) ? 4 << i : 0);
    }
    unsigned waves = SIMD_REGISTERS / roundup(registers, REGISTER_GRANULE);
    figures[WAVES] = MIN(waves, MOST_WAVES);
    text_free(&listing);
    text_free(&notes);
}

static void measure(const audit *a, const manifest_kernel *k, double *figures) {
    code_request request = {k->kind,    k->text,   k->dtype, variant_usual(k->program, &a->target),
                            k->program, &a->target};
    text code = {0};
    stored_variant stored;
    REQUIRE(fetch_code(&a->context->supply, &request, &code) == JIT_OK &&
            contents_find(text_slice(&code), k->program, &variants[request.variant]->source,
                          &stored) == JIT_OK);
    char path[] = "/tmp/hipjit-budget-XXXXXX";
    int file = mkstemp(path);
    REQUIRE(file >= 0 && file_write_all(file, text_slice(&code)) && close(file) == 0);
    measure_code(k->program, &a->target, &stored, path, figures);
    unlink(path);
    text_free(&code);
}

static bool is_worse(unsigned which, double figure, double limit) {
    return measures[which].is_floor ? figure < limit : figure > limit;
}

// Empty unless a line excuses the fault.
static slice cause_of(const audit *a, const char *kernel, unsigned which, double figure) {
    for (slice rest = text_slice(&a->causes), line; slice_next_line(&rest, &line);) {
        slice targets, name, fault, limit;
        if (slice_next(&line, ' ', &targets) && slice_next(&line, ' ', &name) &&
            slice_next(&line, ' ', &fault) && slice_next(&line, ' ', &limit) &&
            occurrences(targets, a->target.name) && slice_is(name, kernel) &&
            slice_is(fault, measures[which].name) &&
            !is_worse(which, figure, strtod(limit.data, NULL)))
            return slice_trim(line);
    }
    return (slice){0};
}

static void check(audit *a, const manifest_kernel *k) {
    double figures[MEASURE_COUNT] = {0};
    measure(a, k, figures);
    char name[128];
    snprintf(name, sizeof name, "%s%s", k->program->name,
             k->program->gradient_count ? "_backward" : "");
    const char *type = jit_dtype_name(k->dtype) ?: "";
    printf("| %s | %s | %.1f | %.0f | %.0f | %.0f |\n", name, type, figures[INSTRUCTIONS],
           figures[LOAD], figures[SCRATCH], figures[WAVES]);
    size_t before = a->faults.size;
    for (unsigned i = 0; i < MEASURE_COUNT; i++) {
        if (!is_worse(i, figures[i], a->limits[i]))
            continue;
        slice cause = cause_of(a, name, i, figures[i]);
        a->unexcused += !cause.size;
        cause = cause.size ? cause : slice_of("NO CAUSE IS LISTED");
        text_format(&a->faults, "- %s %s, %s %.3g: %.*s\n", name, type, measures[i].name,
                    figures[i], SLICE_ARGS(cause));
    }
    a->kernels++;
    a->over += a->faults.size > before;
}

int main(int count, char **words) {
    audit a = {.limits = {[LOAD] = 16, [WAVES] = 4}};
    for (size_t i = 0; count > 2 && i < COUNT_OF(cards); i++)
        if (strcmp(words[2], cards[i].target) == 0)
            a.limits[INSTRUCTIONS] = cards[i].instructions_per_byte;
    if (count > 4 || a.limits[INSTRUCTIONS] == 0) {
        fprintf(stderr, "usage: %s MANIFEST gfx942|gfx950 [CAUSES]\n", words[0]);
        return 2;
    }
    manifest m = {0};
    REQUIRE(target_parse(slice_of(words[2]), &a.target) == JIT_OK &&
            manifest_read(&m, words[1]) == JIT_OK && (a.context = jit_context_create(NULL)));
    REQUIRE(count < 4 || file_read(words[3], MAX_MANIFEST_BYTES, &a.causes) == JIT_OK);
    printf("| %s | Type | Instructions a byte | Widest load | Scratch | Waves a SIMD |\n"
           "|---|---|--:|--:|--:|--:|\n",
           a.target.name);
    for (size_t i = 0; i < m.count; i++)
        if (m.kernels[i].kind == REQUEST_KERNEL)
            check(&a, &m.kernels[i]);
    printf("\n%u of %u kernels are over the budget, of %.1f instructions a byte.\n\n%s", a.over,
           a.kernels, a.limits[INSTRUCTIONS], text_string(&a.faults));
    text_free(&a.causes);
    text_free(&a.faults);
    manifest_free(&m);
    jit_context_destroy(a.context);
    return a.unexcused != 0;
}
