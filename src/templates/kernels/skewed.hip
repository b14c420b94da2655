// On NVIDIA GPUs a wide access must be aligned. So a row that starts anywhere is read in the
// aligned words that cover each vector, and written through shared memory.

#define WORD_BYTES(V) (sizeof(V) < 8 ? 4 : 8)

// The vector that starts `skew` bytes into the words at `from`, of which those that start before
// `end` are read. Each of them holds an element of the row, and so lies in the row's pages.
template <typename T, typename V> DEVICE V read_skewed(V v, const T *from, u32 skew, i32 end) {
    const int count = sizeof(V) / 4, size = WORD_BYTES(V),
              words = sizeof(V) / size + (sizeof(T) < size);
    u32 all[count + 2] = {};
    UNROLLED
    for (int i = 0; i < words; i++)
        if (size == 4 && 4 * i < end)
            all[i] = ((const u32 *)from)[i];
        else if (size == 8 && 8 * i < end)
            *(uint2 *)&all[2 * i] = ((const uint2 *)from)[i];
    UNROLLED
    for (int i = 0; i <= count; i++)
        all[i] = size == 8 && sizeof(T) < 8 && skew & 4 ? all[i + 1] : all[i];
    UNROLLED
    for (int i = 0; i < count; i++)
        ((u32 *)&v)[i] = sizeof(T) < 4 ? __funnelshift_r(all[i], all[i + 1], 8 * skew) : all[i];
    return v;
}

// A lane's vectors, in a team of 2^`bits`. `left` counts the elements from its first to the end of
// the chunk. What all rows share is usually aligned.
template <typename T, typename V, int count>
DEVICE void load_skewed(V (&v)[count], T *own, i32 left, u32 bits, bool is_shared) {
    char *from = (char *)own;
    const i32 skew = (u64)from % WORD_BYTES(V), bytes = left * (i32)sizeof(T),
              step = sizeof(V) << bits;
    if (is_shared && sizeof(V) <= 16 && CAN_ACCESS(V, from)) {
        UNROLLED
        for (int i = 0; i < count; i++)
            v[i] = i * step < bytes ? *(V *)stepped(from, i, step) : V{};
    } else {
        UNROLLED
        for (int i = 0; i < count; i++)
            v[i] =
                read_skewed(V{}, (T *)stepped(from - skew, i, step), skew, bytes + skew - i * step);
    }
}

// The team lays its chunk out in `transit`, and stores the aligned words within it, and then the
// elements at its two ends. The whole wave must call this.
template <typename T, typename V, int count>
DEVICE void store_skewed(V (&v)[count], T *own, i32 left, u32 bits, u32 member, char *transit) {
    char *to = (char *)own - member * sizeof(V);
    const i32 bytes = left * (i32)sizeof(T) + member * sizeof(V);
    __syncwarp();
    UNROLLED
    for (int i = 0; i < count; i++)
        if (i * (i32)sizeof(V) << bits < bytes)
            ((V *)transit)[(i << bits) + member] = v[i];
    __syncwarp();
    const i32 head = min((i32)(-(u64)to % 16), bytes), middle = (bytes - head) & -16;
    const i32 skew = head % 8u, first = head + 16 * member;
    UNROLLED
    for (int i = 0; i < (count * sizeof(V) + 15) / 16; i++) {
        const i32 at = first + (16 * i << bits);
        if (at < head + middle)
            *(uint4 *)stepped(to, at, 1) =
                read_skewed(uint4{}, (T *)(transit + at - skew), skew, skew ? 24 : 16);
    }
    ROLLED
    for (i32 edge = member * sizeof(T); edge < bytes - middle; edge += sizeof(T) << bits) {
        const i32 at = edge < head ? edge : edge + middle;
        *(T *)stepped(to, at, 1) = *(T *)(transit + at);
    }
}
