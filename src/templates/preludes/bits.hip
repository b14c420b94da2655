DEVICE u32 bits_of_f32(f32 value) {
    union {
        f32 value;
        u32 bits;
    } both = {value};
    return both.bits;
}

DEVICE f32 f32_from_bits(u32 bits) {
    union {
        u32 bits;
        f32 value;
    } both = {bits};
    return both.value;
}

DEVICE u64 bits_of_f64(f64 value) {
    union {
        f64 value;
        u64 bits;
    } both = {value};
    return both.bits;
}

DEVICE f64 f64_from_bits(u64 bits) {
    union {
        u64 bits;
        f64 value;
    } both = {bits};
    return both.value;
}
