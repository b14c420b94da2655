// Rows that are contiguous or one repeated element. Axis a counts the vectors of a row. They are
// cut where the first output is aligned, so a row may start and end with a part of one.
KERNEL($lanes) void $entry(PARAMETERS($k_walk)) {
    const $k_walk *walk = ARGUMENTS;
    EACH_LANE (lane, $lanes) {
        u32 item = BLOCK_INDEX * $lanes + lane;
        if (item >= walk->shape.items)
            continue;
        $k_place row = $k_locate(walk, item);
        u32 skew = (u32)((u64)row.y0 / sizeof *row.y0) % $width;
        u32 first = row.a ? row.a * $width - skew : 0, end = (row.a + 1) * $width - skew;
        end = end < walk->shape.a_extent ? end : walk->shape.a_extent;
        if (first >= end)
            continue;

        $k_vectors v;
        // @each inputs
        v.$name = walk->a_step[$index] ? load_$vector(row.$name + first, 1, end - first)
                                       : load_$vector(row.$name, 0, 1);
        // @end
        $k_compute(&v, walk->p.scalars);
        // @each outputs
        store_$vector(row.$name + first, 1, end - first, v.$name);
        // @end
    }
}
