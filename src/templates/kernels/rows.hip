// Rows that are contiguous, or one repeated element. The first axis counts the vectors of a row.
// They are cut where the first output is aligned, so a row may start and end with a part of one.
KERNEL($lanes) void $entry(PARAMETERS($k_walk)) {
    AWAIT_EARLIER_KERNEL();
    const $k_walk *walk = ARGUMENTS;
    const $k_operands *p = &walk->p;
    EACH_LANE (lane, $lanes) {
        u32 item = BLOCK_INDEX * $lanes + lane;
        $k_place row = $k_locate(walk, item, 0);
        if ($k_ran_by_element(walk, item, &row))
            continue;
        i32 skew = ((u32)(u64)p->y0 + row.y0) / sizeof *p->y0 % $width;
        i32 first = row.first * $width - skew, end = first + $width;
        first = first > 0 ? first : 0;
        i32 count = least(end, (i32)walk->shape.length) - first;
        if (item >= walk->shape.items || count <= 0)
            continue;

        // What is repeated, as a bias is, should stay in the cache, and adds little to the job.
        u32 bytes = 0;
        // @each operands
        bytes += row.repeated >> $index & 1 ? 0 : sizeof($vector);
        // @end
        const int streams = STREAMS((u64)walk->shape.items * bytes) && count == $width;

        $k_vectors v;
        // @each inputs
        char *from_$name =
            (char *)p->$name + (row.$name + first * walk->shape.operands[$index].element_step);
        v.$name = !walk->shape.operands[$index].element_step ? read_$vector(($type *)from_$name, 0)
                  : streams && !(row.repeated >> $index & 1)
                      ? load_streamed_$vector(from_$name)
                      : load_run_$vector(from_$name, sizeof($type), count);
        // @end
        $k_compute(&v, p->scalars);
        // @each outputs
        char *to_$name = (char *)p->$name + (row.$name + first * (i32)sizeof($type));
        if (streams)
            store_streamed_$vector(to_$name, v.$name);
        else
            store_run_$vector(to_$name, sizeof($type), count, v.$name);
        // @end
    }
}
