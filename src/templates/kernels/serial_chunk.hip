// One stage's work on a chunk, for a CPU. That overlaps loads with maths by itself, so each vector
// is loaded, used and stored in turn.
DEVICE void $s_vector(const $k_sweep *args, $p_lane *s, $p_vector v) {
    // @each loads
    $p_load_$name(args, s, v);
    // @end
    // @each steps
    // @each functions
    $function(args, args->scalars, s, v);
    // @end
    // @end
    // @each allStores
    $p_store_$name(args, s, v);
    // @end
}

// What need not outlive the chunk is in a struct of its own, which the compiler can keep in
// registers.
DEVICE void $s_chunk(const $k_sweep *args, $p_lane *state, char *shared, u32 chunk) {
    EACH_LANE (lane, $k_lanes(args)) {
        $p_lane *s = OWN(state, lane), near;
        // @each values
        // @if mayChoose
        // GCC cannot vectorise a choice once it has seen that one comparison makes it for a whole
        // loop.
        __asm__("" : "+r"(s->$name));
        // @end
        // @end
        // @each gathered
        for (u32 i = 0; i < $spread; i++)
            near.$name_chunk[i] = start_$kind();
        // @end
        const i32 left = s->left > 0 ? s->left : 0;
        const u32 whole = $p_is_packed(args) ? left / $width : 0;
        const i64 first = s->column;
        EACH_IN_TURN (i, whole) {
            $p_vector v = {i, (first + i * $width) & -$width, i * $width, $width, &near, 1};
            $s_vector(args, s, v);
        }
        for (i32 at = whole * $width; !$isWhole && at < left; at += $width) {
            $p_vector v = {at / $width, (first + at) & -$width, at, least(left - at, $width),
                           &near};
            $s_vector(args, s, v);
        }
        // @each gathered
        fold_$kind(near.$name_chunk, $spread);
        gather_$kind(&s->$name, &s->$name_lost, near.$name_chunk[0]);
        // @end
    }
}
