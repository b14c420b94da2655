DEVICE void $k_compute($k_vectors *v, const u64 *scalars) {
    // @each operands
    // @if isPacked
    f32 $name_wide[$width];
    // @end
    // @end
    // @each inputs
    // @if isPacked
    widen_$type($name_wide, &v->$name, $width);
    // @end
    // @end
    UNROLLED
    for (u32 i = 0; i < $width; i++) {
        $k_element e;
        // @each inputs
        e.$name = GET(v->$name, i);
        // @if isPacked
        e.$name_wide = $name_wide[i];
        // @end
        // @end
        $k_$maths(&e, scalars);
        // @each outputs
        // @if isPacked
        $name_wide[i] = e.$name_wide;
        // @else
        SET(v->$name, i, e.$name);
        // @end
        // @end
    }
    // @each outputs
    // @if isPacked
    narrow_$type(&v->$name, $name_wide, $width);
    // @end
    // @end
}
