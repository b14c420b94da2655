#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_bytes(slice bytes, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes.data, bytes.size, seed);
}

digest digest_of(slice bytes) {
    XXH128_hash_t hash = XXH3_128bits(bytes.data, bytes.size);
    digest d;
    snprintf(d.hex, sizeof d.hex, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    return d;
}
