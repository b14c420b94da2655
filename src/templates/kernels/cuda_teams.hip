// On NVIDIA GPUs a wide access must be aligned. So a team of 2^`bits` lanes moves a contiguous
// chunk in aligned words as long as a vector, and each lane shifts its vector out of its own word
// and a neighbour's. `left` counts the elements from a lane's first to the chunk's end. The whole
// wave must call these.

// The bytes of `low` from `skew` on, and then the first of `high`.
template <typename T, typename V> DEVICE V shifted(V low, V high, u32 skew) {
    const int count = (sizeof(V) + 3) / 4;
    u32 both[2 * count];
    UNROLLED
    for (int i = 0; i < count; i++)
        both[i] = ((u32 *)&low)[i], both[i + count] = ((u32 *)&high)[i];
    UNROLLED
    for (int step = count / 2; step; step /= 2) {
        UNROLLED
        for (int i = 0; i < count + step; i++)
            both[i] = skew & 4 * step ? both[i + step] : both[i];
    }
    UNROLLED
    for (int i = 0; i < count; i++)
        ((u32 *)&low)[i] =
            sizeof(T) < 4 ? __funnelshift_r(both[i], both[i + 1], 8 * skew) : both[i];
    return low;
}

template <typename V> DEVICE V from_member(V offered, u32 member, u32 bits) {
    UNROLLED
    for (u32 i = 0; i < sizeof(V) / 4; i++)
        ((u32 *)&offered)[i] = __shfl_sync(~0u, ((u32 *)&offered)[i], member, 1 << bits);
    return offered;
}

// A word is read only if it holds an element of the row, so it lies in the row's pages.
template <typename T, typename V, int count>
DEVICE bool loads_as_team(V (&v)[count], T *from, i32 left, u32 bits) {
    if constexpr (sizeof(V) >= 4) {
        const i32 skew = (u64)from % sizeof(V), end = left * (i32)sizeof(T) + skew,
                  step = sizeof(V) << bits;
        const u32 member = threadIdx.x & ((1 << bits) - 1);
        V word[count + 1] = {};
        UNROLLED
        for (int i = 0; i <= count; i++)
            if (i * step < end)
                word[i] = *(V *)stepped((char *)from - skew, i, step);
        UNROLLED
        for (int i = 0; i < count; i++)
            v[i] = word[i];
        if (__any_sync(~0u, skew)) {
            UNROLLED
            for (int i = 0; i < count; i++) {
                V offered = word[i];
                if (!member)
                    offered = word[i + 1];
                v[i] = shifted<T>(word[i], from_member(offered, member + 1, bits), skew);
            }
        }
    }
    return sizeof(V) >= 4;
}

template <typename T, typename V> DEVICE void store_between(char *to, V v, i32 first, i32 end) {
    UNROLLED
    for (i32 i = 0; i < sizeof(V) / sizeof(T); i++)
        if (i * (i32)sizeof(T) >= first && i * (i32)sizeof(T) < end)
            ((T *)to)[i] = v.get(i);
}

// Only the chunk's first word and its last can be partly another's.
template <typename T, typename V, int count>
DEVICE bool stores_as_team(V (&v)[count], T *to, i32 left, u32 bits) {
    if constexpr (sizeof(V) >= 4) {
        const i32 size = sizeof(V), skew = (u64)to % size, end = left * (i32)sizeof(T) + skew,
                  step = size << bits;
        const u32 member = threadIdx.x & ((1 << bits) - 1);
        V last = {};
        i32 last_at = -1;
        UNROLLED
        for (int i = 0; i <= count; i++) {
            V word = v[i < count ? i : i - 1], offered = word;
            if (i && member + 1 == 1 << bits)
                offered = v[i - !!i];
            V joined = shifted<T>(from_member(offered, member - 1, bits), word, size - skew);
            if (skew)
                word = joined;
            if (!i && !member && skew)
                store_between<T>(stepped((char *)to - skew, 0, 0), word, skew, end);
            else if (i * step + size <= end)
                *(V *)stepped((char *)to - skew, i, step) = word;
            else if (i * step < end)
                last = word, last_at = i * step;
        }
        if (last_at >= 0)
            store_between<T>(stepped((char *)to - skew, last_at, 1), last, 0, end - last_at);
    }
    return sizeof(V) >= 4;
}
