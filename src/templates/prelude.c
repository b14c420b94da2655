#include "templates/prelude.h"

#include "embedded.h"
#include "templates/template.h"

static void write_family(text *out, const target_family *family) {
    text_format(out, "#define WAVE %u\n", family->wave);
#define WRITE(name) text_add(out, family->features &(name) ? "#define " #name "\n" : "");
    FEATURES(WRITE)
#undef WRITE
    text_format(out, "#define CAN_STREAM %d\n", family->tuning->streams_past != 0);
}

void prelude_write(text *out, const target *t, slice declarations) {
    backend_kind backend = t->backend;
    static const struct {
        const char *basics, *maths, *vectors;
    } own[BACKEND_COUNT] = {
        [BACKEND_HIP] = {embedded_hip, embedded_hip_maths, ""},
        [BACKEND_CUDA] = {embedded_cuda, embedded_cuda_maths, ""},
        [BACKEND_CPU] = {embedded_cpu, embedded_cpu_maths, embedded_cpu_halves},
    };
    static const template_scope reals[] = {{{{"T", "f32"}, {"U", "u32"}, {"f", "f"}}},
                                           {{{"T", "f64"}, {"U", "u64"}, {"f", ""}}}};
    static const template_scope widths[] = {{{{"I", "i32"}, {"U", "u32"}, {"ll", ""}}},
                                            {{{"I", "i64"}, {"U", "u64"}, {"ll", "ll"}}}};
    static const template_scope scope = {{{"reals", .items = reals, .count = COUNT_OF(reals)},
                                          {"widths", .items = widths, .count = COUNT_OF(widths)}}};

    const char *parts[] = {embedded_types,     own[backend].basics, embedded_bits,
                           own[backend].maths, embedded_real,       embedded_integer,
                           embedded_bessel,    embedded_convert,    own[backend].vectors,
                           embedded_lanes,     embedded_random};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        template_expand(out, parts[i], &scope);
        if (parts[i] == embedded_types)
            write_family(out, t->family);
        text_add(out, *parts[i] ? "\n" : "");
    }
    text_append(out, declarations.data, declarations.size);
    text_add(out, declarations.size ? "\n" : "");
}
