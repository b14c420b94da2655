#include "base/map.h"

#include "base/hash.h"

static map_entry *slot_for(const map *m, slice key, uint64_t tag, uint64_t hash) {
    for (size_t i = hash;; i++) {
        map_entry *slot = &m->slots[i & (m->capacity - 1)];
        if (!slot->value ||
            (slot->hash == hash && slot->tag == tag && slices_equal(slot->key, key)))
            return slot;
    }
}

void *map_get(const map *m, slice key, uint64_t tag) {
    return m->count ? slot_for(m, key, tag, hash_bytes(key, tag))->value : NULL;
}

static bool grow(map *m, arena *a) {
    map larger = {.count = m->count, .capacity = m->capacity ? m->capacity * 2 : 16};
    larger.slots = arena_alloc(a, larger.capacity * sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < m->capacity; i++) {
        const map_entry *entry = &m->slots[i];
        if (entry->value)
            *slot_for(&larger, entry->key, entry->tag, entry->hash) = *entry;
    }
    *m = larger;
    return true;
}

bool map_put(map *m, arena *a, slice key, uint64_t tag, void *value) {
    if (m->count * 2 >= m->capacity && !grow(m, a))
        return false;
    uint64_t hash = hash_bytes(key, tag);
    map_entry *slot = slot_for(m, key, tag, hash);
    m->count += !slot->value;
    *slot = (map_entry){key, tag, hash, value};
    return true;
}
