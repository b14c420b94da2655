DEVICE f64 beyond_whole(f64 turns) {
    return turns - rint_f64(turns);
}

// The angle within a quarter turn of zero whose sine is that of x plus `turns`, for an x of any
// size. 1/(2 pi) comes in pieces of 29 bits, so each product is exact, and sheds its whole turns.
// The vendors' ways of doing this take as long to compile as the rest of a kernel.
DEVICE f32 far_angle(f32 x, f64 turns) {
    turns += beyond_whole(x * 0x1.45f306dp-3) + beyond_whole(x * 0x1.9391054p-32);
    turns += beyond_whole(x * 0x1.4fe13abp-61) + beyond_whole(x * 0x1.d1f534dp-90);
    turns += beyond_whole(x * 0x1.b81b6c5p-119);
    turns = beyond_whole(fma_f64(x, 0x1.5993c439041fep-150, turns));
    f64 size = abs_f64(turns);
    return copysign_f32(fmin_f64(size, 0.5 - size), turns) * 6.28318531f;
}
