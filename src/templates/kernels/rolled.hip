// The maths is long, so there is one copy of it, and the vectors rotate past it. An index that
// varied would move them from registers to memory.
DEVICE void $k_compute($k_vectors *v, const u64 *scalars) {
    ROLLED
    for (u32 turn = 0; turn < $width; turn++) {
        $k_element e;
        // @each inputs
        e.$name = GET(v->$name, 0);
        // @end
        $k_maths(&e, scalars);
        // @each operands
        UNROLLED
        for (u32 i = 1; i < $width; i++)
            SET(v->$name, i - 1, GET(v->$name, i));
        SET(v->$name, $width - 1, e.$name);
        // @end
    }
}
