#include "expr/types.h"

#include <strings.h>

// X(id, name, bits, kind, compute type, aliases)
#define TYPES(X)                                                                                   \
    X(F16, "f16", 16, FLOAT, F32, "half, __half, _Float16, float16, fp16")                         \
    X(BF16, "bf16", 16, FLOAT, F32, "bfloat16")                                                    \
    X(F32, "f32", 32, FLOAT, F32, "float, float32, fp32")                                          \
    X(F64, "f64", 64, FLOAT, F64, "double, float64, fp64")                                         \
    X(F8E4M3, "f8e4m3", 8, FLOAT, F32, "f8e4m3fn, float8_e4m3fn")                                  \
    X(F8E5M2, "f8e5m2", 8, FLOAT, F32, "float8_e5m2")                                              \
    X(F8E4M3FNUZ, "f8e4m3fnuz", 8, FLOAT, F32, "float8_e4m3fnuz")                                  \
    X(F8E5M2FNUZ, "f8e5m2fnuz", 8, FLOAT, F32, "float8_e5m2fnuz")                                  \
    X(BOOL, "bool", 8, BOOL, I32, "_Bool")                                                         \
    X(I8, "i8", 8, SIGNED, I32, "int8, int8_t, char, signed char")                                 \
    X(I16, "i16", 16, SIGNED, I32, "int16, int16_t, short")                                        \
    X(I32, "i32", 32, SIGNED, I32, "int32, int32_t, int, signed, signed int")                      \
    X(I64, "i64", 64, SIGNED, I64, "int64, int64_t, long, long int, long long, long long int")     \
    X(U8, "u8", 8, UNSIGNED, I32, "uint8, uint8_t, unsigned char")                                 \
    X(U16, "u16", 16, UNSIGNED, I32, "uint16, uint16_t, unsigned short")                           \
    X(U32, "u32", 32, UNSIGNED, U32, "uint32, uint32_t, unsigned, unsigned int")                   \
    X(U64, "u64", 64, UNSIGNED, U64,                                                               \
      "uint64, uint64_t, size_t, unsigned long, unsigned long long")                               \
    X(F8E8M0, "f8e8m0", 8, FLOAT, F32, "f8e8m0fnu, float8_e8m0fnu")                                \
    X(F4E2M1, "f4e2m1", 4, FLOAT, F32, "float4_e2m1fn_x2")                                         \
    X(I4, "i4", 4, SIGNED, I32, "int4")                                                            \
    X(U4, "u4", 4, UNSIGNED, I32, "uint4")

#define ROW(id, name, bits, kind, compute, aliases)                                                \
    [JIT_##id] = {name, aliases, (bits + 7) / 8, bits, KIND_##kind, JIT_##compute},
const type_info types[TYPE_COUNT + 1] = {TYPES(ROW)[TYPE_WORDS] = {"words", "", 16, 128}};

const char *type_names(void) {
#define NAME(id, name, ...) ", " name
    return &TYPES(NAME)[2];
}

static bool same_word(slice a, slice b) {
    return a.size == b.size && strncasecmp(a.data, b.data, a.size) == 0;
}

jit_dtype type_named(slice name) {
    for (jit_dtype type = JIT_F16; type_is_valid(type); type++)
        if (same_word(name, slice_of(types[type].name)))
            return type;
    for (jit_dtype type = JIT_F16; type_is_valid(type); type++)
        for (slice rest = slice_of(types[type].aliases), alias; slice_next(&rest, ',', &alias);)
            if (same_word(name, alias))
                return type;
    return JIT_NO_DTYPE;
}

jit_dtype type_common(jit_dtype a, jit_dtype b) {
    static const int rank[TYPE_COUNT] = {
        [JIT_I32] = 1, [JIT_U32] = 2, [JIT_I64] = 3, [JIT_U64] = 4, [JIT_F32] = 5, [JIT_F64] = 6};
    return rank[a] > rank[b] ? a : b;
}

uint64_t type_max(jit_dtype type) {
    if (type == JIT_BOOL)
        return 1;
    return UINT64_MAX >> (64 - types[type].bits + (types[type].kind == KIND_SIGNED));
}

const char *jit_dtype_name(jit_dtype dtype) {
    return type_is_valid(dtype) ? types[dtype].name : NULL;
}

size_t jit_dtype_size(jit_dtype dtype) {
    return type_is_valid(dtype) ? types[dtype].size : 0;
}

jit_dtype jit_dtype_named(const char *name) {
    return name ? type_named(slice_trim(slice_of(name))) : JIT_NO_DTYPE;
}

jit_status type_require(const char *name, jit_dtype *type) {
    if ((*type = jit_dtype_named(name)))
        return JIT_OK;
    return fail(JIT_ERROR_ARGUMENT, "unknown type '%.60s'; the types are %s", name, type_names());
}
