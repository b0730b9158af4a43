/* Learning the primary from the sentinels, and hearing when it changes. */
#pragma once

#include "redis/router.h"

extern const rl_discovery rl_sentinel_discovery;
