/* Learning a cluster's slot map. */
#pragma once

#include "redis/router.h"

typedef struct rl_slot_range {
    int first, last;
    rl_endpoint primary;
} rl_slot_range;

/* One entry of CLUSTER SLOTS, as answered by `origin`. No I/O. */
bool rl_cluster_parse_range(const redisReply *entry, const rl_endpoint *origin, rl_slot_range *range);

extern const rl_discovery rl_cluster_discovery;
