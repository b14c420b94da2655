// The maths is long, so there is one copy of it, and the vectors rotate past it. An index that
// varied would move them from registers to memory.
DEVICE void $k_compute($k_vectors *v, const u64 *scalars) {
    ROLLED
    for (u32 turn = 0; turn < $width; turn++) {
        $k_element e;
        // @each inputs
        e.$name = v->$name.at[0];
        // @end
        $k_maths(&e, scalars);
        // @each operands
        UNROLLED
        for (u32 i = 1; i < $width; i++)
            v->$name.at[i - 1] = v->$name.at[i];
        v->$name.at[$width - 1] = e.$name;
        // @end
    }
}
