/* The countdown latch. Waiting on it takes nothing, so there is nothing to undo. */
#include "wait/inputs.h"

static const rl_key key_opened = {RL_OWN("opened")};
static const rl_key channel = {.form = RL_KEY_BRACED, .before = RL_LITERAL("redisson_countdownlatch__channel__")};

#include "kinds/latch/acquire.lua.h"
#include "kinds/latch/change.lua.h"

/* An evicted count would read as zero, so `init` is what a server that may evict refuses. */
static const rl_method methods[] = {
    {"await", .verb = RL_VERB_ACQUIRE},
    {"init", RL_CALL(change, RL_CHANGES, rl_report_flag), RL_NEEDS_COUNT(0, RL_MAX_COUNT), .takes = true},
    {"count_down", RL_CALL(change, RL_CHANGES, rl_report_number)},
    {"count", RL_CALL(change, RL_READS, rl_report_number)},
    {"delete", RL_CALL(change, RL_CHANGES, rl_report_flag)},
    {0},
};

const rl_kind rl_latch = {
    .name = "latch",
    .maker = "latch",
    .interface = &(const rl_interface){"latch", "wait", methods},
    .keys = (const rl_key *const[]){&key_opened, NULL},
    .channel = &channel,
    .keeping = RL_KEPT_FOR_GOOD,
    .grant = RL_GRANTS_PASSAGE,
    .contend = rl_waiter_start,
    .acquire = &acquire_script,
    .shared = true,
    .seats = 1,
    .recheck = 2 * RL_SECOND,
};
