DEVICE void $k_compute($k_vectors *v, const u64 *scalars) {
    UNROLLED
    for (u32 i = 0; i < $width; i++) {
        $k_element e;
        // @each inputs
        e.$name = v->$name.at[i];
        // @end
        $k_maths(&e, scalars);
        // @each outputs
        v->$name.at[i] = e.$name;
        // @end
    }
}
