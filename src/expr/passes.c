// The entry points of program.h, and the passes that they run.
#include "expr/program.h"

#include "expr/derivation.h"
#include "expr/idioms.h"
#include "expr/lengths.h"
#include "expr/print.h"
#include "expr/quotients.h"
#include "expr/read.h"
#include "expr/views.h"

#include <stdlib.h>
#include <string.h>

static void check_size(draft *k, size_t size) {
    if (size <= MAX_KERNEL_TEXT || k->is_stored)
        return;
    k->w.source = NULL;
    workspace_fail(&k->w, "the kernel's text is longer than the limit of %d bytes",
                   MAX_KERNEL_TEXT);
}

static void take_text(draft *k) {
    check_size(k, k->text.size / 2);
    const char *source = workspace_copy(&k->w, k->text);
    if (strlen(source) != k->text.size)
        workspace_fail(&k->w, "the kernel's text holds a zero byte; is it saved as UTF-16?");
    k->w.source = source;
}

// The limit is on what follows the derivations, so that any kernel that is accepted can be derived.
// They may be as long again, since they repeat its names.
static void limit_text(draft *k) {
    check_size(k, strlen(k->forward));
}

// The parser keeps some casts that change nothing, to show that they were written.
static void drop_idle_casts(draft *k) {
    if (k->reader.kept_casts)
        draft_rebuild(k, &rules_as_written, 0);
}

static void make_canonical(draft *k) {
    node_order order = graph_order(&k->g, k->results, k->output_count);
    if (order.count > MAX_WRITTEN_NODES && !k->is_stored) {
        k->w.source = NULL;
        workspace_fail(&k->w, "the kernel has %zu nodes, over the limit of %d", order.count,
                       MAX_WRITTEN_NODES);
    }
    print_canonical(k, &order);
}

// From text to a program, in order. program_lower() then takes a program to a target's code.
// clang-format off
static void (*const passes[])(draft *) = {
    take_text,
    derivations_read,
    limit_text,
    read_kernel,
    quotients_settle,
    read_bare_scalars,
    drop_idle_casts,
    make_canonical,
    lengths_settle,
    derivations_apply,
    views_settle,
};
// clang-format on

static program *try_passes(draft *k) {
    if (setjmp(k->w.escape))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(passes); i++)
        passes[i](k);
    return draft_finish(k);
}

typedef struct {
    slice text;
    const text_origin *origin;
    jit_dtype bare_type;
    bool is_stored;
    uint32_t open_inputs; // set by each attempt, as far as it read
} parsing;

static program *parse(parsing *how, const jit_dtype *given_types) {
    draft k = {.w.origin = how->origin ? *how->origin : (text_origin){NULL, 1, 1},
               .text = how->text,
               .bare_type = how->bare_type,
               .given_types = given_types,
               .is_stored = how->is_stored,
               .g = {.w = &k.w, .rules = &rules_as_written}};
    program *p = try_passes(&k);
    how->open_inputs = k.open_inputs;
    arena_free(&k.w.memory);
    return p;
}

// Each open type is `usual`, but for those of the inputs in `others`.
static program *parse_with(parsing *how, jit_dtype usual, uint32_t others, jit_dtype other) {
    jit_dtype given[JIT_MAX_TENSORS];
    for (size_t i = 0; i < COUNT_OF(given); i++)
        given[i] = others >> i & 1 ? other : usual;
    return parse(how, given);
}

// Text with open types is sound if it is so for floats, for one integer among floats or the other
// way round, or for one type throughout. Otherwise the error is that for floats.
static program *parse_with_stand_ins(parsing *how) {
    program *p = parse_with(how, JIT_F32, 0, JIT_F32);
    uint32_t open = how->open_inputs;
    for (uint32_t rest = open; !p && rest; rest &= rest - 1)
        p = parse_with(how, JIT_F32, rest & -rest, JIT_I64)
                ?: parse_with(how, JIT_I64, rest & -rest, JIT_F32);
    static const jit_dtype last[] = {JIT_I64, JIT_F16, JIT_F64, JIT_U8, JIT_F32};
    for (size_t i = 0; !p && open && i < COUNT_OF(last); i++)
        p = parse_with(how, last[i], 0, JIT_F32);
    return p;
}

program *program_parse(slice text, jit_dtype type, const text_origin *origin) {
    if (type != JIT_NO_DTYPE && !type_is_valid(type)) {
        error_set(JIT_ERROR_ARGUMENT, "%d is not a jit_dtype", (int)type);
        return NULL;
    }
    parsing how = {text, origin, type};
    return type ? parse_with(&how, type, 0, type) : parse_with_stand_ins(&how);
}

program *program_parse_for(slice text, const jit_dtype input_types[JIT_MAX_TENSORS]) {
    return parse(&(parsing){text}, input_types);
}

program *program_parse_stored(slice canonical) {
    return parse_with(&(parsing){canonical, .is_stored = true}, JIT_F32, 0, JIT_F32);
}

static bool try_is_definition(workspace *w, slice text) {
    if (setjmp(w->escape))
        return false;
    return read_is_definition(w, workspace_copy(w, text));
}

bool program_is_definition(slice text) {
    workspace w = {0};
    bool definition = try_is_definition(&w, text);
    arena_free(&w.memory);
    return definition;
}

void program_free(program *p) {
    free(p);
}
