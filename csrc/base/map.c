#include "base/map.h"

#include <stdlib.h>

static rl_map_entry **bucket(rl_map *map, rl_slice key) {
    if (!map->buckets)
        return &map->only;
    uint64_t hash = 0xcbf29ce484222325U; /* FNV-1a */
    for (size_t at = 0; at < key.size; at++)
        hash = (hash ^ (unsigned char)key.data[at]) * 0x100000001b3U;
    return &map->buckets[(hash ^ hash >> 32) & map->mask];
}

static void chain(rl_map *map, rl_map_entry *entry) {
    rl_map_entry **head = bucket(map, entry->key);
    entry->next = *head;
    *head = entry;
}

static void grow(rl_map *map) {
    rl_map old = *map;
    size_t size = old.buckets ? 2 * (old.mask + 1) : 16;
    rl_map_entry **buckets = calloc(size, sizeof(rl_map_entry *));
    if (!buckets)
        return;
    *map = (rl_map){.buckets = buckets, .mask = size - 1, .count = old.count};
    for (size_t at = 0; at <= old.mask; at++)
        for (rl_map_entry *entry = old.buckets ? old.buckets[at] : old.only, *next; entry; entry = next) {
            next = entry->next;
            chain(map, entry);
        }
    free(old.buckets);
}

rl_map_entry *rl_map_find(rl_map *map, rl_slice key) {
    rl_map_entry *entry = *bucket(map, key);
    while (entry && !rl_slice_equal(entry->key, key))
        entry = entry->next;
    return entry;
}

void rl_map_add(rl_map *map, rl_map_entry *entry, rl_slice key) {
    if (++map->count > map->mask + 4)
        grow(map);
    entry->key = key;
    chain(map, entry);
}

void rl_map_remove(rl_map *map, rl_map_entry *entry) {
    rl_map_entry **at = bucket(map, entry->key);
    while (*at != entry)
        at = &(*at)->next;
    *at = entry->next;
    if (--map->count == 0) {
        free(map->buckets);
        *map = (rl_map){0};
    }
}
