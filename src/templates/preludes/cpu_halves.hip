// C compilers do not vectorise x86's f16 conversions, so these make them by hand, a register of f16
// at a time. `count` is a multiple of 32.
#if defined(__F16C__) && (defined(__clang__) || __GNUC__ >= 12)
#ifdef __AVX512F__
#define REGISTER_BYTES 64
#define BOTH_PARTS 0, 1, 2, 3, 4, 5, 6, 7
#else
#define REGISTER_BYTES 32
#define BOTH_PARTS 0, 1, 2, 3
#endif
typedef u64 whole_register __attribute__((vector_size(REGISTER_BYTES), aligned(2)));
typedef u64 half_register __attribute__((vector_size(REGISTER_BYTES / 2), aligned(2)));
#endif

DEVICE void widen_f16(f32 *to, const void *from, int count) {
#ifdef REGISTER_BYTES
    whole_register *wide = (whole_register *)to;
    for (int i = 0; i < count * 4 / REGISTER_BYTES; i++)
        __asm__("vcvtph2ps %1, %0" : "=v"(wide[i]) : "v"(((const half_register *)from)[i]));
#else
    for (int i = 0; i < count; i++)
        to[i] = from_f16(((const f16 *)from)[i]);
#endif
}

// The parts are joined before they are stored: a load that spans two stores would wait for both.
DEVICE void narrow_f16(void *to, const f32 *from, int count) {
#ifdef REGISTER_BYTES
    enum { TO_NEAREST_EVEN };
    const whole_register *wide = (const whole_register *)from;
    for (int i = 0; i < count * 2 / REGISTER_BYTES; i++) {
        half_register parts[2];
        for (int j = 0; j < 2; j++)
            __asm__("vcvtps2ph %2, %1, %0"
                    : "=v"(parts[j])
                    : "v"(wide[2 * i + j]), "i"(TO_NEAREST_EVEN));
        ((whole_register *)to)[i] = __builtin_shufflevector(parts[0], parts[1], BOTH_PARTS);
    }
#else
    for (int i = 0; i < count; i++)
        ((f16 *)to)[i] = to_f16(from[i]);
#endif
}
