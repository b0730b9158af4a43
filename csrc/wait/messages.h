/* What our scripts tell a waiter, parsed. No I/O; nothing here trusts its input. */
#pragma once

#include "base/clock.h"
#include "redis/resp.h"

/* The reply to an acquire. */
typedef struct rl_response {
    bool granted;
    int64_t value;     /* a fencing token, or the room left for other waiters */
    rl_time ask_again; /* RL_NEVER if Redis knows of no end */
    int64_t memo;      /* of a grant: when its period began, or 0 */
    bool suspects;     /* a holder of being dead */
} rl_response;

bool rl_response_is_grant(const redisReply *reply);
bool rl_response_parse(const redisReply *reply, rl_response *response);

/* A message from a release: "grant <id> <microseconds queued> <token>", or "next <id> <milliseconds to wait>". */
typedef struct rl_notice {
    bool granted;
    rl_time span;
    int64_t token;
} rl_notice;

bool rl_notice_parse(rl_slice message, rl_slice *id, rl_notice *notice);
