#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

static const char *const names[RL_CODE_COUNT] = {
    [RL_OK] = "ok",
    [RL_BUSY] = "busy",
    [RL_TIMEOUT] = "timeout",
    [RL_SOLD_OUT] = "sold_out",
    [RL_OVER_LIMIT] = "over_limit",
    [RL_EXPIRED] = "expired",
    [RL_CANCELLED] = "cancelled",
    [RL_CONFLICT] = "conflict",
    [RL_NOT_OPEN] = "not_open",
    [RL_ENDED] = "ended",
    [RL_SOLD] = "sold",
    [RL_NOT_SOLD] = "not_sold",
    [RL_ABSENT] = "absent",
    [RL_TAKEN] = "taken",
    [RL_NO_UNIT] = "no_unit",
    [RL_WAITING] = "waiting",
    [RL_FULL] = "full",
    [RL_NOT_INSIDE] = "not_inside",
    [RL_NO_ORDER] = "no_order",
    [RL_NO_STOCK] = "no_stock",
    [RL_NO_ROOM] = "no_room",
    [RL_TRIMMED] = "trimmed",
    [RL_ROLLED_BACK] = "rolled_back",
    [RL_LOST] = "lost",
    [RL_NOT_OWNER] = "not_owner",
    [RL_DEADLOCK] = "deadlock",
    [RL_UNAVAILABLE] = "unavailable",
    [RL_UNKNOWN] = "unknown",
    [RL_UNREPLICATED] = "unreplicated",
    [RL_NO_QUORUM] = "no_quorum",
    [RL_AUTH] = "auth",
    [RL_TLS] = "tls",
    [RL_CONFIG] = "config",
    [RL_REDIS] = "redis",
    [RL_CANNOT_YIELD] = "cannot_yield",
    [RL_OVERLOADED] = "overloaded",
    [RL_CLOSED] = "closed",
};

const char *rl_code_name(rl_code code) {
    return names[code];
}

rl_code rl_code_named(rl_slice name) {
    for (rl_code code = RL_OK; code < RL_CODE_COUNT; code++)
        if (rl_slice_is(name, names[code]))
            return code;
    return RL_OK;
}

__attribute__((format(printf, 4, 0))) static void fill(rl_error *error, rl_code code, bool passing, const char *format,
                                                       va_list arguments) {
    rl_error filled = {.code = code, .passing = passing};
    (void)vsnprintf(filled.message, sizeof filled.message, format, arguments);
    *error = filled;
}

bool rl_fail(rl_error *error, rl_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fill(error, code, false, format, arguments);
    va_end(arguments);
    return false;
}

bool rl_fail_passing(rl_error *error, rl_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fill(error, code, true, format, arguments);
    va_end(arguments);
    return false;
}

bool rl_fail_errno(rl_error *error, const char *action, int number) {
    return rl_fail_passing(error, RL_UNAVAILABLE, "%s: %s", action, strerror(number));
}

bool rl_fail_memory(rl_error *error) {
    return rl_fail(error, RL_OVERLOADED, "out of memory");
}

void rl_refuse(rl_error *error, rl_code code) {
    error->code = code;
    error->passing = false;
    error->detail = RL_DETAIL_NONE;
    rl_slice_copy(rl_text(names[code]), error->message, sizeof error->message);
}
