/* An intrusive hash map from bytes to entries. A zeroed map is empty; an empty map owns no memory. */
#pragma once

#include "base/bytes.h"

typedef struct rl_map_entry {
    struct rl_map_entry *next;
    rl_slice key; /* owned by the entry's container */
} rl_map_entry;

typedef struct rl_map {
    rl_map_entry **buckets; /* NULL while `only` serves as the one bucket */
    rl_map_entry *only;
    size_t mask, count;
} rl_map;

rl_map_entry *rl_map_find(rl_map *map, rl_slice key);
/* Cannot fail: without memory to grow, the chains get longer. */
void rl_map_add(rl_map *map, rl_map_entry *entry, rl_slice key);
void rl_map_remove(rl_map *map, rl_map_entry *entry);
