// A type and a bare expression, or a definition, through the parser, differentiation, lowering and
// the emitter. Its canonical text must parse to itself.
#include "fuzz.h"

#include "base/hash.h"
#include "plan/variants.h"
#include "shared/kernels.h"

#include <string.h>

static void check_canonical(const program *p) {
    slice canonical = slice_of(p->canonical);
    program *again = program_parse_stored(canonical);
    require(again);
    require(slice_is(canonical, again->canonical));
    program_free(again);
}

// One target and variant for each input: all of them would leave time for few inputs.
static void check_emitted(const program *p, size_t choice) {
    target t = some_target(choice / VARIANT_COUNT);
    variant_id id = choice % VARIANT_COUNT;
    if (!variant_is_wanted(p, &t, id, NULL))
        id = variant_usual(p, &t);
    text source = {0};
    if (variant_emit(p, &t, id, &source, NULL) == JIT_OK)
        require(strstr(text_string(&source), variant_entry(p, &variants[id]->source).name));
    else // how many passes a kernel takes shows only now
        require(jit_last_status() == JIT_ERROR_KERNEL && strstr(jit_last_error(), "limit of"));
    text_free(&source);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    program *p = parse_input(data, size);
    if (p) {
        check_canonical(p);
        check_emitted(p, hash_bytes((slice){data, size}, 0));
    }
    program_free(p);
    return 0;
}

size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t room, unsigned seed) {
    return mutate_kernel(data, size, room, seed);
}
