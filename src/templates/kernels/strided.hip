// Any strides. A lane finds its place once, then takes a run of elements along axis a. The runs are
// laid so that on a GPU neighbouring lanes touch neighbouring elements.
KERNEL($lanes) void $entry(PARAMETERS($k_walk)) {
    const $k_walk *walk = ARGUMENTS;
    EACH_LANE (lane, $lanes) {
        u32 item = BLOCK_INDEX * $lanes + lane;
        if (item >= walk->shape.items)
            continue;
        $k_place at = $k_locate(walk, item);
        u32 count = at.a < walk->shape.long_runs ? walk->shape.long_count : walk->shape.short_count;

        $k_vectors v;
        // @each inputs
        v.$name = gather_$vector(at.$name, walk->a_step[$index], count);
        // @end
        $k_compute(&v, walk->p.scalars);
        // @each outputs
        scatter_$vector(at.$name, walk->a_step[$index], count, v.$name);
        // @end
    }
}
