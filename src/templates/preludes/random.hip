// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".
typedef struct {
    u32 at[4];
} words;

DEVICE words philox(u64 key, u64 counter) {
    words c = {{(u32)counter, (u32)(counter >> 32), 0, 0}};
    u32 low = key, high = key >> 32;
    ALWAYS_UNROLLED
    for (int round = 0; round < 10; round++, low += 0x9e3779b9, high += 0xbb67ae85) {
        u64 a = (u64)0xd2511f53 * c.at[0], b = (u64)0xcd9e8d57 * c.at[2];
        words next = {
            {(u32)(b >> 32) ^ c.at[1] ^ low, (u32)b, (u32)(a >> 32) ^ c.at[3] ^ high, (u32)a}};
        c = next;
    }
    return c;
}

// The stream's four words from `first` on. Word i is word i % 4 of the block whose counter is i
// / 4.
DEVICE words random_words(u64 seed, u64 first) {
    words a = philox(seed, first / 4);
    const u32 skew = first % 4;
    if (!skew)
        return a;
    words b = philox(seed, first / 4 + 1);
    UNROLLED
    for (u32 i = 1; i < 4; i++) {
        // A choice between whole structs would put them in scratch memory on AMD.
        const u32 w0 = a.at[0], w1 = a.at[1], w2 = a.at[2], w3 = a.at[3], next = b.at[i - 1];
        const int moves = i <= skew;
        words moved = {{moves ? w1 : w0, moves ? w2 : w1, moves ? w3 : w2, moves ? next : w3}};
        a = moved;
    }
    return a;
}

DEVICE u32 pick_word(words w, i32 i) {
    if (IS_CPU)
        return w.at[i & 3];
    return i & 2 ? (i & 1 ? w.at[3] : w.at[2]) : i & 1 ? w.at[1] : w.at[0];
}
