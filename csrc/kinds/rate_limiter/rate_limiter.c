/* The rate limiter: Redisson's sliding window of takes. Nothing is announced, so a waiter sleeps until one lapses. */
#include "wait/inputs.h"

enum { RATE = RL_OWN_SETTING, PER };

/* On a cluster, braces that form no hash tag put Redisson's keys in other slots. Java cannot use such a name. */
static bool needs_own_keys(const rl_inputs *inputs) {
    return inputs->handle->name->scattered && rl_is_sharded(inputs);
}

static bool shares_keys(const rl_inputs *inputs) {
    return !needs_own_keys(inputs);
}

static bool shares_with_twin(const rl_inputs *inputs) {
    return shares_keys(inputs) && rl_has_twin(inputs);
}

static const rl_key key_free = {RL_TAGGED("", ":value"), .wanted = shares_keys};
static const rl_key key_takes = {RL_TAGGED("", ":permits"), .wanted = shares_keys};
static const rl_key key_own_free = {RL_OWN("value"), .wanted = needs_own_keys};
static const rl_key key_own_takes = {RL_OWN("permits"), .wanted = needs_own_keys};
static const rl_key key_twin = {.form = RL_KEY_NAME, .of_twin = true, .wanted = shares_with_twin};

static rl_slice spell_figure(const rl_handle *limiter, int64_t figure, rl_spelling *space) {
    return limiter->settings[RATE] ? rl_number_argument(figure, space) : rl_text("");
}

RL_ARGUMENT(rate, spell_figure(inputs->handle, inputs->handle->settings[RATE], space))
RL_ARGUMENT(per, spell_figure(inputs->handle, rl_ceil_ms(inputs->handle->settings[PER]), space))

#include "kinds/rate_limiter/attempt.lua.h"
#include "kinds/rate_limiter/available.lua.h"
#include "kinds/rate_limiter/delete.lua.h"
#include "kinds/rate_limiter/withdraw.lua.h"

static const rl_method methods[] = {
    {"try", .verb = RL_VERB_TRY, RL_TAKES_COUNT(0, RL_MAX_COUNT)},
    {"acquire", .verb = RL_VERB_ACQUIRE, RL_TAKES_COUNT(0, RL_MAX_COUNT)},
    {"available", RL_CALL(available, RL_READS, rl_report_number)},
    {"delete", RL_CALL(delete, RL_CHANGES, rl_report_flag)},
    {0},
};

static const rl_parameter settings[] = {
    {"rate", RL_WHOLE_NUMBER, RATE, 1, RL_MAX_COUNT, .named = true},
    {"per", RL_SECONDS, PER, RL_MS, RL_YEAR, .fallback = RL_SECOND, .named = true},
    {0},
};

static const char *object_to_settings(const rl_value *values) {
    return values[PER].given && !values[RATE].given ? "per needs rate: give both, or neither to obey the stored ones"
                                                    : NULL;
}

const rl_kind rl_rate_limiter = {
    .name = "rate limiter",
    .maker = "rate_limiter",
    .interface = &(const rl_interface){"rate_limiter", "wait", methods},
    .settings = settings,
    .objection = object_to_settings,
    .keys = (const rl_key *const[]){&key_free, &key_takes, NULL},
    .grant = RL_GRANTS_PERMIT,
    .contend = rl_waiter_start,
    .attempt = &attempt_script,
    .attempt_batch = 128,
    .keeping = RL_NEED_NOT_BE_KEPT,
    .withdraw = &withdraw_script,
    .shared = true,
    .seats = 1,
    .recheck = 2 * RL_SECOND,
    .tells_retry = true,
};
