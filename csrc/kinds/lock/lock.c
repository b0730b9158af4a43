/* The reentrant lock, on Redisson's hash. A release hands it to the next waiter: see lib/pass_on.lua. */
#include "kinds/lock/lock.h"

#include "kinds/list.h"
#include "kinds/lock/passing.h"

#include "kinds/lock/acquire.lua.h"
#include "kinds/lock/commit.lua.h"
#include "kinds/lock/export.lua.h"
#include "kinds/lock/force.lua.h"
#include "kinds/lock/inspect.lua.h"
#include "kinds/lock/renew.lua.h"
#include "kinds/lock/resume.lua.h"
#include "kinds/lock/withdraw.lua.h"

static const rl_method methods[] = {
    {"try", .verb = RL_VERB_TRY},
    {"acquire", .verb = RL_VERB_ACQUIRE},
    {"with", .verb = RL_VERB_WITH},
    {"update", .verb = RL_VERB_UPDATE},
    {"resume", .verb = RL_VERB_RESUME},
    {"release", .verb = RL_VERB_RELEASE},
    {"hold_count", .verb = RL_VERB_HOLD_COUNT},
    {"is_locked", .verb = RL_VERB_IS_LOCKED},
    {"inspect", .verb = RL_VERB_INSPECT},
    {"force_release", .verb = RL_VERB_FORCE_RELEASE},
    {0},
};

const rl_interface rl_lock_interface = {"lock", RL_OPTION_NAMES, methods};

static const rl_parameter settings[] = {
    RL_FENCED_SETTING,
    RL_REENTRANT_SETTING,
    RL_POLL_SETTING,
    {"every", RL_SECONDS, RL_EVERY, 50 * RL_MS, RL_YEAR, .named = true},
    {"offset", RL_SECONDS, RL_OFFSET, -RL_YEAR, RL_YEAR, .named = true},
    {0},
};

static const char *check_settings(const rl_value *given) {
    return given[RL_OFFSET].given && !given[RL_EVERY].given ? "offset needs every, the period in seconds" : NULL;
}

static const rl_kind *choose_variant(const rl_value *given) {
    return given[RL_EVERY].given ? &rl_periodic_lock : &rl_plain_lock;
}

const rl_kind rl_plain_lock = {
    .name = "lock",
    .maker = "lock",
    .settings = settings,
    .objection = check_settings,
    .variant = choose_variant,
    .keys = (const rl_key *const[]){&key_queue, &key_turn, &key_token, &key_presences, NULL},
    RL_FIELD_LOCK,
    .passing = &rl_passing_in_client,
    .queueing = RL_QUEUE_ONCE_HEARD,
    .hands_off = true,
    .seats = 1,
    .recheck = 2 * RL_SECOND,
};
