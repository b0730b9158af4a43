/* The error codes of the public API, with their messages. */
#pragma once

#include "base/bytes.h"

typedef enum rl_code {
    RL_OK,
    /* Ordinary refusals: the message is the code. */
    RL_BUSY,
    RL_TIMEOUT,
    RL_SOLD_OUT,
    RL_OVER_LIMIT,
    RL_EXPIRED,
    RL_CANCELLED,
    RL_CONFLICT,
    RL_NOT_OPEN,
    RL_ENDED,
    RL_SOLD,
    RL_NOT_SOLD,
    RL_ABSENT,
    RL_TAKEN,
    RL_NO_UNIT,
    RL_WAITING,
    RL_FULL,
    RL_NOT_INSIDE,
    RL_NO_ORDER,
    /* Everything else explains itself. */
    RL_NO_STOCK,
    RL_NO_ROOM,
    RL_TRIMMED,
    RL_ROLLED_BACK,
    RL_LOST,
    RL_NOT_OWNER,
    RL_DEADLOCK,
    RL_UNAVAILABLE,
    RL_UNKNOWN,
    RL_UNREPLICATED,
    RL_NO_QUORUM,
    RL_AUTH,
    RL_TLS,
    RL_CONFIG,
    RL_REDIS,
    RL_CANNOT_YIELD,
    RL_OVERLOADED,
    RL_CLOSED,
    RL_CODE_COUNT,
} rl_code;

typedef struct rl_error {
    rl_code code;
    bool passing; /* an outage: the same call may work later */
    /* A fourth result for the caller. */
    enum { RL_DETAIL_NONE, RL_DETAIL_POSITION, RL_DETAIL_SECONDS } detail;
    int64_t number;
    char message[360];
} rl_error;

const char *rl_code_name(rl_code code);
/* RL_OK for a word that is no code. */
rl_code rl_code_named(rl_slice name);

static inline bool rl_code_is_refusal(rl_code code) {
    return code >= RL_BUSY && code <= RL_NO_ORDER;
}

/* These return false, for `return rl_fail(...)`. The arguments may point into the error itself. */
bool rl_fail(rl_error *error, rl_code code, const char *format, ...) __attribute__((format(printf, 3, 4)));
bool rl_fail_passing(rl_error *error, rl_code code, const char *format, ...) __attribute__((format(printf, 3, 4)));
bool rl_fail_errno(rl_error *error, const char *action, int number);
bool rl_fail_memory(rl_error *error);
void rl_refuse(rl_error *error, rl_code code);
