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

static program *try_passes(draft *k, bool skips_derivations) {
    if (setjmp(k->w.escape))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(passes); i++)
        if (!skips_derivations || passes[i] != derivations_apply)
            passes[i](k);
    return draft_finish(k);
}

typedef struct {
    slice text;
    const text_origin *origin;
    jit_dtype bare_type;
    bool is_stored, skips_derivations;
    uint32_t open_inputs; // set by each attempt, as far as it read
} parsing;

static program *parse(parsing *how, const jit_dtype *given_types) {
    draft k = {.w.origin = how->origin ? *how->origin : (text_origin){NULL, 1, 1},
               .text = how->text,
               .bare_type = how->bare_type,
               .given_types = given_types,
               .is_stored = how->is_stored,
               .g = {.w = &k.w, .rules = &rules_as_written}};
    program *p = try_passes(&k, how->skips_derivations);
    how->open_inputs = k.open_inputs;
    arena_free(&k.w.memory);
    return p;
}

// Each open type is `usual`, but for those of the inputs in `others`.
static const jit_dtype *assume(jit_dtype given[JIT_MAX_TENSORS], jit_dtype usual, uint32_t others,
                               jit_dtype other) {
    for (size_t i = 0; i < JIT_MAX_TENSORS; i++)
        given[i] = others >> i & 1 ? other : usual;
    return given;
}

static program *parse_with(parsing *how, jit_dtype type) {
    jit_dtype given[JIT_MAX_TENSORS];
    return parse(how, assume(given, type, 0, type));
}

static bool is_sound(parsing how, const jit_dtype *given) {
    how.skips_derivations = true;
    program *p = parse(&how, given);
    program_free(p);
    return p != NULL;
}

// It tries one integer among floats or the other way round, and one type throughout.
static bool find_sound_types(const parsing *how, jit_dtype given[JIT_MAX_TENSORS]) {
    for (uint32_t rest = how->open_inputs; rest; rest &= rest - 1)
        if (is_sound(*how, assume(given, JIT_F32, rest & -rest, JIT_I64)) ||
            is_sound(*how, assume(given, JIT_I64, rest & -rest, JIT_F32)))
            return true;
    static const jit_dtype alike[] = {JIT_F32, JIT_I64, JIT_F16, JIT_F64, JIT_U8};
    for (size_t i = 0; i < COUNT_OF(alike); i++)
        if (is_sound(*how, assume(given, alike[i], 0, alike[i])))
            return true;
    return false;
}

// Text with open types is accepted if it is sound for some types; otherwise the error is that for
// floats. Stand-ins are floats wherever they can be, so a derived kernel has every gradient that
// other types could give it.
static program *parse_with_stand_ins(parsing *how) {
    program *p = parse_with(how, JIT_F32);
    jit_dtype given[JIT_MAX_TENSORS];
    if (p || !how->open_inputs)
        return p;
    if (!find_sound_types(how, given))
        return parse_with(how, JIT_F32);
    for (size_t i = 0; i < JIT_MAX_TENSORS; i++) {
        jit_dtype sound = given[i];
        if (!(how->open_inputs >> i & 1) || type_is_float(sound))
            continue;
        given[i] = JIT_F32;
        given[i] = is_sound(*how, given) ? JIT_F32 : sound;
    }
    return parse(how, given);
}

program *program_parse(slice text, jit_dtype type, const text_origin *origin) {
    if (type != JIT_NO_DTYPE && !type_is_valid(type)) {
        error_set(JIT_ERROR_ARGUMENT, "%d is not a jit_dtype", (int)type);
        return NULL;
    }
    parsing how = {text, origin, type};
    return type ? parse_with(&how, type) : parse_with_stand_ins(&how);
}

program *program_parse_for(slice text, const jit_dtype input_types[JIT_MAX_TENSORS]) {
    return parse(&(parsing){text}, input_types);
}

program *program_parse_stored(slice canonical) {
    return parse_with(&(parsing){canonical, .is_stored = true}, JIT_F32);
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
