/* A result that is computed once and kept: a lock whose acquire first looks for the value. Its waiters stay out of the
 * hand-off queue, which grants without looking. */
#include "kinds/lock/lock.h"

enum { KEEP = RL_OWN_SETTING };

static const rl_key key_kept = {RL_OWN("kept")};

RL_ARGUMENT(keep, RL_NUMBER(rl_ceil_ms(inputs->handle->settings[KEEP])))

#include "kinds/lock/renew.lua.h"
#include "kinds/lock/withdraw.lua.h"
#include "kinds/once/acquire.lua.h"
#include "kinds/once/change.lua.h"
#include "kinds/once/commit.lua.h"
#include "kinds/once/store.lua.h"

static bool report_value(const redisReply *reply, const rl_value *values, rl_results *results) {
    (void)values;
    results->text(results, NULL, rl_reply_text(reply));
    return rl_reply_is(reply, REDIS_REPLY_STRING);
}

static const rl_method methods[] = {
    {"run", .verb = RL_VERB_RUN},
    {"get", RL_CALL(change, RL_READS, report_value), .reads_value = true},
    {"forget", RL_CALL(change, RL_CHANGES, rl_report_flag)},
    {0},
};

static const rl_parameter settings[] = {
    {"keep", RL_SECONDS, KEEP, RL_MS, RL_YEAR, .fallback = 60 * RL_SECOND, .named = true},
    RL_FENCED_SETTING,
    RL_POLL_SETTING,
    {"reentrant", RL_NEGATED, RL_REFUSES_REENTRY, .fallback = true, .named = true},
    {0},
};

static const char *check_settings(const rl_value *given) {
    return given[RL_REFUSES_REENTRY].number ? NULL : "a run cannot be reentrant: it would wait for its own result";
}

const rl_kind rl_once = {
    .name = "once",
    .maker = "once",
    .interface = &(const rl_interface){"once", RL_OPTION_NAMES, methods},
    .settings = settings,
    .objection = check_settings,
    .keys = (const rl_key *const[]){&key_kept, &key_queue, &key_turn, &key_token, &key_presences, NULL},
    .channel = &rl_lock_channel,
    RL_LEASED,
    .store = &store_script,
    .held_in = &key_name,
    .is_lock = true,
    .shared = true,
    .seats = 1,
    .recheck = 2 * RL_SECOND,
};
