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
    for (u32 start = BLOCK_INDEX * $lanes * $laneVectors; start < shape.vectors;
         start += shape.blocks * $lanes * $laneVectors) {
        EACH_LANE (lane, $lanes) {
            $k_vectors v[$laneVectors];
            UNROLLED
            for (u32 i = 0; i < $laneVectors; i++) {
                u32 item = start + i * $lanes + lane;
                if (item < shape.vectors)
                    v[i].x0 = load_$keyVector(p->x0 + shape.head + item * $width);
            }
            UNROLLED
            for (u32 i = 0; i < $laneVectors; i++) {
                u32 item = start + i * $lanes + lane;
                if (item >= shape.vectors)
                    continue;
                UNROLLED
                for (u32 j = 0; j < $width; j++)
                    SET(v[i].y0, j, table[GET(v[i].x0, j) & ($entries - 1)]);
                store_aligned_$resultVector(p->y0 + shape.head + item * $width, v[i].y0);
            }
        }
    }
    EACH_LANE (lane, $lanes) {
        u32 at = lane < shape.head ? lane : lane + shape.vectors * $width;
        if (BLOCK_INDEX == 0 && lane < shape.edges)
            p->y0[at] = table[p->x0[at] & ($entries - 1)];
    }
}
