#include "base/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_BLOCK = 4096, LARGEST_BLOCK = 1 << 20 };

struct arena_block {
    struct arena_block *older;
    size_t size;
    alignas(max_align_t) char data[];
};

void *arena_alloc(arena *a, size_t size) {
    if (size > SIZE_MAX / 2)
        return NULL;
    size = roundup(size, alignof(max_align_t));
    if (!a->newest || size > a->newest->size - a->used) {
        size_t usual = a->newest ? MIN(a->newest->size * 2, LARGEST_BLOCK) : FIRST_BLOCK;
        struct arena_block *block = malloc(sizeof *block + MAX(size, usual));
        if (!block)
            return NULL;
        block->older = a->newest;
        block->size = MAX(size, usual);
        *a = (arena){block, 0};
    }
    void *memory = a->newest->data + a->used;
    a->used += size;
    return memset(memory, 0, size);
}

char *arena_copy(arena *a, slice s) {
    char *copy = arena_alloc(a, s.size + 1);
    return copy && s.size ? memcpy(copy, s.data, s.size) : copy;
}

void arena_free(arena *a) {
    while (a->newest) {
        struct arena_block *older = a->newest->older;
        free(a->newest);
        a->newest = older;
    }
}
