/* The semaphore: a count in one key. Permits have no owner, and are promised to a waiter rather than handed over. */
#include "wait/inputs.h"

/* How much of an id is its mark in lib/takes.lua. The rest names the page. */
#define MARK_DIGITS 2

static const rl_key key_replaced = {RL_OWN("replaced")};
static const rl_key key_promised = {RL_OWN("promised")};
static const rl_key key_takes = {RL_OWN("request"), .has_id = true, .id_cut = MARK_DIGITS, .after = RL_LITERAL("xx")};
static const rl_key channel = {RL_TAGGED("redisson_sc:", "")};

static rl_slice spell_mark(rl_slice id, rl_spelling *space) {
    char *end = rl_append(rl_append(space->bytes, rl_text("<")), rl_slice_from(id, id.size - MARK_DIGITS));
    return (rl_slice){space->bytes, (size_t)(end - space->bytes)};
}

RL_ARGUMENT(mark, spell_mark(inputs->id, space))

#include "kinds/semaphore/acquire.lua.h"
#include "kinds/semaphore/attempt.lua.h"
#include "kinds/semaphore/change.lua.h"
#include "kinds/semaphore/inspect.lua.h"
#include "kinds/semaphore/withdraw.lua.h"

static const rl_method methods[] = {
    {"try", .verb = RL_VERB_TRY, RL_TAKES_COUNT(0, RL_MAX_COUNT)},
    {"acquire", .verb = RL_VERB_ACQUIRE, RL_TAKES_COUNT(0, RL_MAX_COUNT)},
    {"init", RL_CALL(change, RL_CHANGES, rl_report_flag), RL_NEEDS_COUNT(0, RL_MAX_COUNT)},
    {"release", RL_CALL(change, RL_RETURNS, rl_report_done), RL_TAKES_COUNT(0, RL_MAX_COUNT)},
    {"add", RL_CALL(change, RL_CHANGES, rl_report_number), RL_NEEDS_COUNT(-RL_MAX_COUNT, RL_MAX_COUNT)},
    {"available", RL_CALL(change, RL_READS, rl_report_available)},
    {"inspect", .verb = RL_VERB_INSPECT},
    {"drain", RL_CALL(change, RL_CHANGES, rl_report_number), .takes = true},
    {"delete", RL_CALL(change, RL_CHANGES, rl_report_flag)},
    {0},
};

const rl_kind rl_semaphore = {
    .name = "semaphore",
    .maker = "semaphore",
    .interface = &(const rl_interface){"semaphore", "wait", methods},
    .keys = (const rl_key *const[]){&key_replaced, &key_queue, &key_turn, &key_promised, NULL},
    .channel = &channel,
    .grant = RL_GRANTS_PERMIT,
    .contend = rl_waiter_start,
    .acquire = &acquire_script,
    .attempt = &attempt_script,
    .attempt_batch = 128,
    .keeping = RL_KEPT_FOR_GOOD,
    .withdraw = &withdraw_script,
    .inspect = &inspect_script,
    .shared = true,
    .queueing = RL_QUEUE_ONCE_HEARD,
    .hands_off = true,
    .seats = 1,
    .recheck = 2 * RL_SECOND,
};
