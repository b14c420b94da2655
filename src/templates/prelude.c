#include "templates/prelude.h"

#include "embedded.h"
#include "templates/template.h"

static void write_family(text *out, const target_family *family) {
    text_format(out, "#define WAVE %u\n", family->wave);
#define WRITE(name) text_add(out, family->features &(name) ? "#define " #name "\n" : "");
    FEATURES(WRITE)
#undef WRITE
    text_format(out, "#define STREAMED_BYTES %lldll\n",
                (long long)(family->cache_bytes * family->tuning->streams_past / 100));
}

void prelude_write(text *out, const target *t, slice declarations) {
    backend_kind backend = t->backend;
    static const struct {
        const char *basics, *maths, *vectors, *long_maths;
    } own[BACKEND_COUNT] = {
        [BACKEND_HIP] = {embedded_hip, embedded_hip_maths, embedded_packed, ""},
        [BACKEND_CUDA] = {embedded_cuda, embedded_cuda_maths, embedded_packed,
                          embedded_cuda_long_maths},
        [BACKEND_CPU] = {embedded_cpu, embedded_cpu_maths, embedded_cpu_halves, ""},
    };
    static const template_scope reals[] = {{{{"T", "f32"}, {"U", "u32"}, {"f", "f"}}},
                                           {{{"T", "f64"}, {"U", "u64"}, {"f", ""}}}};
    static const template_scope widths[] = {{{{"I", "i32"}, {"U", "u32"}, {"ll", ""}}},
                                            {{{"I", "i64"}, {"U", "u64"}, {"ll", "ll"}}}};
    static const template_scope exchanges[] = {{{{"move", "swap"}}}, {{{"move", "keep"}}}};
#define F8(name, layout, pair, fraction, bias, largest)                                            \
    {                                                                                              \
        {                                                                                          \
            {"T", name}, {"layout", layout}, {"isOcp", pair}, {"fraction", fraction},              \
                {"bias", bias}, {                                                                  \
                "largest", largest                                                                 \
            }                                                                                      \
        }                                                                                          \
    }
    static const template_scope f8s[] = {F8("f8e4m3", "e4m3", "1", "3", "7", "448"),
                                         F8("f8e5m2", "e5m2", "1", "2", "15", "57344"),
                                         F8("f8e4m3fnuz", "e4m3", "0", "3", "8", "240"),
                                         F8("f8e5m2fnuz", "e5m2", "0", "2", "16", "57344")};
#undef F8
    static const template_scope layouts[] = {{{{"layout", "e4m3"}, {"amd", "fp8"}}},
                                             {{{"layout", "e5m2"}, {"amd", "bf8"}}}};
    static const template_scope bytes[] = {
        {{{"T", "i8"}, {"ptx", "s8"}, {"low", "-128"}, {"high", "127"}}},
        {{{"T", "u8"}, {"ptx", "u8"}, {"low", "0"}, {"high", "255"}}}};
    static const template_scope longMaths[] = {{{{"name", "tgamma"}}}, {{{"name", "lgamma"}}},
                                               {{{"name", "j0"}}},     {{{"name", "j1"}}},
                                               {{{"name", "y0"}}},     {{{"name", "y1"}}}};
#define LIST(name)                                                                                 \
    { #name, .items = (name), .count = COUNT_OF(name) }
    static const template_scope scope = {{LIST(reals), LIST(widths), LIST(exchanges), LIST(f8s),
                                          LIST(layouts), LIST(bytes), LIST(longMaths)}};
#undef LIST

    const char *parts[] = {embedded_types,     own[backend].basics,  embedded_bits,
                           own[backend].maths, embedded_real,        embedded_integer,
                           embedded_bessel,    embedded_angles,      own[backend].long_maths,
                           embedded_convert,   own[backend].vectors, embedded_lanes,
                           embedded_random};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        template_expand(out, parts[i], &scope);
        if (parts[i] == embedded_types)
            write_family(out, t->family);
        text_add(out, *parts[i] ? "\n" : "");
    }
    text_append(out, declarations.data, declarations.size);
    text_add(out, declarations.size ? "\n" : "");
}
