/* Learning the primary from the sentinels, and hearing when it changes. */
#pragma once

#include "redis/router.h"

/* Asks every sentinel at once. */
void rl_sentinel_ask(rl_router *router);
void rl_sentinel_stop(rl_router *router);
