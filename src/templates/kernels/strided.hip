// Any strides. A lane finds its place once, then takes a run of elements along the run axis. The
// runs are laid so that on a GPU neighbouring lanes touch neighbouring elements. The first
// `length` of them on that axis are longer than the rest. On the CPU a run is itself neighbours,
// and may be contiguous.
GATHERING_KERNEL($lanes, $longGathers) void $entry(PARAMETERS($k_walk)) {
    AWAIT_EARLIER_KERNEL();
    const $k_walk *walk = ARGUMENTS;
    const $k_operands *p = &walk->p;
    EACH_LANE (lane, $lanes) {
        u32 item = BLOCK_INDEX * $lanes + lane;
        $k_place at = $k_locate(walk, item, 0);
        if ($k_ran_by_element(walk, item, &at) || item >= walk->shape.items)
            continue;
        i32 count =
            walk->shape.short_count + (at.run < walk->shape.length) * walk->shape.extra_count;

        $k_vectors v;
        // @each inputs
        char *from_$name = (char *)p->$name + at.$name;
        v.$name =
            IS_CPU && count == $width
                ? load_run_$vector(from_$name, walk->shape.operands[$index].element_step, $width)
                : gather_$vector(from_$name, walk->shape.operands[$index].element_step, count);
        // @end
        $k_compute(&v, p->scalars);
        // @each outputs
        if (IS_CPU)
            store_run_$vector((char *)p->$name + at.$name,
                              walk->shape.operands[$index].element_step, count, v.$name);
        else
            scatter_$vector((char *)p->$name + at.$name, walk->shape.operands[$index].element_step,
                            count, v.$name);
        // @end
    }
}
