DEVICE void $k_compute($k_vectors *v, const u64 *scalars) {
    UNROLLED
    for (u32 i = 0; i < $width; i++) {
        $k_element e;
        // @each inputs
        e.$name = GET(v->$name, i);
        // @end
        $k_maths(&e, scalars);
        // @each outputs
        SET(v->$name, i, e.$name);
        // @end
    }
}
