#include "kernels.h"

#include "../fuzz.h"
#include "base/lines.h"
#include "base/text.h"

#include <string.h>

target some_target(size_t choice) {
    static const char *const names[] = {"gfx942", "gfx950", "gfx1201", "sm_90", "x86-64-v3"};
    target t;
    require(target_parse(slice_of(names[choice % COUNT_OF(names)]), &t) == JIT_OK);
    return t;
}

static bool is_word_character(char c) {
    return c && strchr(NAME_CHARACTERS, c);
}

static slice word_at(const char *at, const char *end) {
    slice word = {at, 0};
    while (at + word.size < end && is_word_character(at[word.size]))
        word.size++;
    return word;
}

program *parse_input(const char *data, size_t size) {
    slice first = word_at(data, data + size);
    jit_dtype type = type_named(first);
    size_t skipped = type ? first.size : 0;
    program *p = program_parse((slice){data + skipped, size - skipped}, type, NULL);
    require(p || jit_last_status() == JIT_ERROR_KERNEL);
    return p;
}

static void write_level(text *out, unsigned *seed) {
    static const char *const levels[] = {"row", "column", "tensor", "2", "32", "1024"};
    text_format(out, " per %s", levels[rand_r(seed) % COUNT_OF(levels)]);
}

// Writes an op of the catalogue applied to the word, and to others that most kernels know.
static void write_call(text *out, slice word, unsigned *seed) {
    static const char *const others[] = {"x", "x", "alpha", "0", "1", "-1", "2", "0.5", "inf"};
    op_id first = rand_r(seed) % 2 ? OP_SUM : 0, op = first + rand_r(seed) % (OP_COUNT - first);
    const op_signature *signature = op_signature_of(op);
    bool infix = op_is_sign(op) && signature->arity == 2;
    text_format(out, "%.*s(", infix ? 0 : (int)signature->name.size, signature->name.data);
    for (unsigned i = 0, place = rand_r(seed) % MAX(signature->arity, 1); i < signature->arity;
         i++) {
        slice operand = i == place ? word : slice_of(others[rand_r(seed) % COUNT_OF(others)]);
        slice separator = !i ? slice_of("") : infix ? signature->name : slice_of(",");
        text_format(out, "%.*s %.*s", SLICE_ARGS(separator), SLICE_ARGS(operand));
    }
    if (ops[op].role == ROLE_REDUCTION && signature->arity == 1) {
        text_add(out, ",");
        write_level(out, seed);
    }
    text_add(out, ")");
}

size_t LLVMFuzzerMutate(char *data, size_t size, size_t room);

// Few changes of bytes get past the parser, so half of the mutations change a whole word: a type
// to another, the first to a gradient, and anything else to a call.
size_t mutate_kernel(char *data, size_t size, size_t room, unsigned seed) {
    static const char *const derivations[] = {BACKWARD, VALUE_AND_GRAD, VALUE_AND_SAVED,
                                              BACKWARD_FROM_SAVED};
    if (!size || rand_r(&seed) % 2)
        return LLVMFuzzerMutate(data, size, room);
    const char *at = data + rand_r(&seed) % size;
    while (at > data && is_word_character(at[-1]))
        at--;
    slice word = word_at(at, data + size);
    text out = {0};
    text_append(&out, data, (size_t)(at - data));
    if (type_named(word)) {
        text_add(&out, types[1 + rand_r(&seed) % (TYPE_COUNT - 1)].name);
        if (rand_r(&seed) % 4 == 0)
            write_level(&out, &seed);
    } else if (at == data && rand_r(&seed) % 2) {
        text_format(&out, "%s %.*s", derivations[rand_r(&seed) % COUNT_OF(derivations)],
                    SLICE_ARGS(word));
    } else {
        write_call(&out, word, &seed);
    }
    text_append(&out, at + word.size, (size_t)(data + size - at) - word.size);
    size = MIN(out.size, room);
    memcpy(data, text_string(&out), size);
    text_free(&out);
    return size;
}
