/* What an error reply means for the request that got it. No I/O. */
#pragma once

#include "protocol/config.h"

/* Redis's clock is trusted up to the year 2286, so that a deadline always has 13 digits. */
#define RL_MAX_CLOCK_MS INT64_C(9999999999999)

typedef enum rl_ruling {
    RL_RULING_FINAL,      /* report it */
    RL_RULING_PASSING,    /* it did not run; try again shortly */
    RL_RULING_WRONG_NODE, /* it did not run, and the topology has changed */
    RL_RULING_NO_SCRIPT,
    RL_RULING_MOVED,
    RL_RULING_ASK,
    RL_RULING_LATE,  /* ours: the deadline had passed by Redis's clock */
    RL_RULING_AGAIN, /* ours: one bounded batch is done, and more is left */
} rl_ruling;

/* Why a request's keys could not be used together. */
typedef enum rl_spread { RL_SPREAD_NONE, RL_SPREAD_SLOTS, RL_SPREAD_MIGRATING } rl_spread;

typedef struct rl_verdict {
    rl_slice text; /* to report */
    rl_spread spread;
    rl_ruling ruling;
    rl_code code;       /* if it is reported */
    bool may_have_run;  /* in part, despite the ruling: the caller's script got as far as its first write */
    int slot;           /* MOVED, ASK */
    rl_endpoint target; /* MOVED, ASK */
    int64_t clock_ms;   /* LATE */
} rl_verdict;

/* A `foreign` script is the caller's. It may have made changes before returning any error it likes, so an error
 * that names the script never counts as "did not run", and others only in the server's own wording. `origin` is the
 * node that answered. */
rl_verdict rl_verdict_of(rl_slice error, bool foreign, const rl_endpoint *origin);
