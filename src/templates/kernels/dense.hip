// Contiguous operands. Each lane takes one vector, or one of the elements at the edges.
KERNEL($lanes) void $entry(PARAMETERS($k_dense)) {
    AWAIT_EARLIER_KERNEL();
    const $k_operands *p = &ARGUMENTS->p;
    const dense_arguments shape = ARGUMENTS->shape;
    const int streams = STREAMS((u64)shape.vectors * $vectorBytes);
    EACH_LANE (lane, $lanes) {
        u32 item = BLOCK_INDEX * $lanes + lane, edge = item - shape.vectors;
        if (item < shape.vectors) {
            u32 at = shape.head + item * $width;
            $k_vectors v;
            // @each inputs
            v.$name = streams ? load_streamed_$vector(p->$name + at) : load_$vector(p->$name + at);
            // @end
            $k_compute(&v, p->scalars);
            if (streams) {
                // @each outputs
                store_streamed_$vector(p->$name + at, v.$name);
                // @end
                continue;
            }
            store_aligned_$resultVector(p->y0 + at, v.y0);
            // @each laterOutputs
            store_$vector(p->$name + at, v.$name);
            // @end
        } else if (edge < shape.edges) {
            u32 at = edge < shape.head ? edge : edge + shape.vectors * $width;
            $k_element e;
            // @each inputs
            e.$name = p->$name[at];
            // @end
            $k_maths(&e, p->scalars);
            // @each outputs
            p->$name[at] = e.$name;
            // @end
        }
    }
}
