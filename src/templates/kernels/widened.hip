// On the CPU, f16 operands are converted a vector at a time, around maths that takes them as f32.
typedef struct {
    // @each operands
    $type $name;
    f32 $name_wide;
    // @end
} $k_widened;

DEVICE void $k_widened_maths($k_widened *e, const u64 *scalars) {
    // @insert body
}

DEVICE void $k_compute($k_vectors *v, const u64 *scalars) {
    // @each operands
    f32 $name_wide[$width];
    // @end
    // @each inputs
    if ($widened)
        widen_halves($name_wide, (const f16 *)&v->$name, $width);
    // @end
    for (u32 i = 0; i < $width; i++) {
        $k_widened e;
        // @each inputs
        e.$name = GET(v->$name, i);
        e.$name_wide = $widened ? $name_wide[i] : 0;
        // @end
        $k_widened_maths(&e, scalars);
        // @each outputs
        if ($widened)
            $name_wide[i] = e.$name_wide;
        else
            SET(v->$name, i, e.$name);
        // @end
    }
    // @each outputs
    if ($widened)
        round_to_halves((f16 *)&v->$name, $name_wide, $width);
    // @end
}
