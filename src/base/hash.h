// XXH3. Stored files hold these values, so the algorithm is part of their format.
#pragma once

#include "base/common.h"

uint64_t hash_bytes(slice bytes, uint64_t seed);

typedef struct {
    char hex[33];
} digest;

// 128 bits, for telling contents apart without comparing them.
digest digest_of(slice bytes);
