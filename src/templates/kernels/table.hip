// One contiguous input of 8 or 16 bits. Each block holds the result for every possible input in
// shared memory, then looks up its share of the elements.
KERNEL($lanes) void $entry(PARAMETERS($k_dense)) {
    AWAIT_EARLIER_KERNEL();
    DECLARE_SHARED(shared);
    $resultType *table = ($resultType *)shared;
    const $k_operands *p = &ARGUMENTS->p;
    const dense_arguments shape = ARGUMENTS->shape;
    const int saves_table = !shape.vectors && !shape.edges;
    EACH_LANE (lane, $lanes) {
        if (shape.table && !saves_table) {
            for (u32 i = lane; i < $entries / $width; i += $lanes)
                store_aligned_$resultVector(
                    table + i * $width,
                    load_aligned_$resultVector((const $resultType *)shape.table + i * $width));
            continue;
        }
        ROLLED
        for (u32 i = lane; i < $entries; i += $lanes) {
            $k_element e;
            e.x0 = i;
            $k_maths(&e, p->scalars);
            table[i] = e.y0;
            if (saves_table)
                (($resultType *)shape.table)[i] = e.y0;
        }
    }
    barrier();
    const int streams = STREAMS((u64)shape.vectors * $vectorBytes);
    for (u32 start = BLOCK_INDEX * $lanes * $laneVectors; start < shape.vectors;
         start += shape.blocks * $lanes * $laneVectors) {
        EACH_LANE (lane, $lanes) {
            // A lane past the end loads the last vector again. With no branch around a load, each
            // look-up waits only for its own.
            $k_vectors v[$laneVectors];
            const void *from[$laneVectors];
            UNROLLED
            for (u32 i = 0; i < $laneVectors; i++)
                from[i] = p->x0 + shape.head +
                          least((i32)(start + i * $lanes + lane), (i32)shape.vectors - 1) * $width;
            if (streams) {
                UNROLLED
                for (u32 i = 0; i < $laneVectors; i++)
                    v[i].x0 = load_streamed_$keyVector(from[i]);
            } else {
                UNROLLED
                for (u32 i = 0; i < $laneVectors; i++)
                    v[i].x0 = load_$keyVector(from[i]);
            }
            UNROLLED
            for (u32 i = 0; i < $laneVectors; i++) {
                UNROLLED
                for (u32 j = 0; j < $width; j++)
                    SET(v[i].y0, j, table[GET(v[i].x0, j) & ($entries - 1)]);
            }
            UNROLLED
            for (u32 i = 0; i < $laneVectors; i++) {
                u32 item = start + i * $lanes + lane;
                $resultType *to = p->y0 + shape.head + item * $width;
                if (item < shape.vectors && streams)
                    store_streamed_$resultVector(to, v[i].y0);
                else if (item < shape.vectors)
                    store_aligned_$resultVector(to, v[i].y0);
            }
        }
    }
    EACH_LANE (lane, $lanes) {
        u32 at = lane < shape.head ? lane : lane + shape.vectors * $width;
        if (BLOCK_INDEX == 0 && lane < shape.edges)
            p->y0[at] = table[p->x0[at] & ($entries - 1)];
    }
}
