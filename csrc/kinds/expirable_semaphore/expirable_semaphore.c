/* The permit-expirable semaphore: Redisson's count and sorted set. One request's permits are renewed as one hold. */
#include "client/script_call.h"
#include "hold/permits.h"
#include "wait/inputs.h"

enum { PERMITS = RL_COUNT_SLOT + 1, SPAN };

static const rl_key key_held = {RL_TAGGED("", ":timeout")};
static const rl_key key_claim = {RL_TAGGED("", ":redlatch:claim"), .wanted = rl_has_twin};
static const rl_key key_twin = {.form = RL_KEY_NAME, .of_twin = true, .wanted = rl_has_twin};
static const rl_key channel = {RL_TAGGED("redisson_sc:", "")};

RL_ARGUMENT(permits, inputs->values[PERMITS].text)
RL_ARGUMENT(span, RL_NUMBER(rl_ceil_ms(inputs->values[SPAN].number)))

#include "kinds/expirable_semaphore/acquire.lua.h"
#include "kinds/expirable_semaphore/change.lua.h"
#include "kinds/expirable_semaphore/commit.lua.h"
#include "kinds/expirable_semaphore/inspect.lua.h"
#include "kinds/expirable_semaphore/renew.lua.h"
#include "kinds/expirable_semaphore/withdraw.lua.h"

/* A list is all or none, so what becomes of our own holds in it depends on the answer. One whole hold ends now. */
static rl_op *start_release(rl_handle *semaphore, const rl_method *method, const rl_value *values) {
    rl_slice permits = values[PERMITS].text;
    if (permits.size == RL_PERMIT_SIZE && rl_permit_is_whole_hold(semaphore, permits))
        rl_permits_returned(semaphore, permits);
    return rl_method_start(semaphore, method, values);
}

static void settle_release(rl_handle *semaphore, const rl_op *op, const rl_value *values) {
    if (!op->error.code || op->error.code == RL_UNKNOWN)
        rl_permits_returned(semaphore, values[PERMITS].text);
}

static rl_op *start_delete(rl_handle *semaphore, const rl_method *method, const rl_value *values) {
    rl_op *op = rl_method_start(semaphore, method, values);
    if (op && !op->done)
        rl_holds_disown(&semaphore->name->shared_holds, "its semaphore was deleted");
    return op;
}

static const rl_method methods[] = {
    {"try", .verb = RL_VERB_TRY, RL_TAKES_COUNT(1, RL_MAX_PERMITS)},
    {"acquire", .verb = RL_VERB_ACQUIRE, RL_TAKES_COUNT(1, RL_MAX_PERMITS)},
    {"with", .verb = RL_VERB_WITH, RL_TAKES_COUNT(1, RL_MAX_PERMITS)},
    {"release", RL_CALL(change, RL_RETURNS, rl_report_done),
     .parameters = (const rl_parameter[]){{"ids", RL_PERMIT_IDS, PERMITS, .required = true}, {0}},
     .start = start_release, .settle = settle_release},
    {"extend", RL_CALL(change, RL_CHANGES, rl_report_done),
     .parameters = (const rl_parameter[]){{"ids", RL_PERMIT_IDS, PERMITS, .required = true},
                                          {"seconds", RL_SECONDS, SPAN, 50 * RL_MS, 3600 * RL_SECOND, .required = true},
                                          {0}}},
    {"inspect", .verb = RL_VERB_INSPECT},
    {"init", RL_CALL(change, RL_CHANGES, rl_report_flag), RL_NEEDS_COUNT(0, RL_MAX_COUNT)},
    {"resize", RL_CALL(change, RL_CHANGES, rl_report_done), RL_NEEDS_COUNT(0, RL_MAX_COUNT)},
    {"available", RL_CALL(change, RL_READS, rl_report_available)},
    {"capacity", RL_CALL(change, RL_READS, rl_report_number)},
    {"delete", RL_CALL(change, RL_CHANGES, rl_report_flag), .start = start_delete},
    {0},
};

const rl_kind rl_expirable_semaphore = {
    .name = "expirable semaphore",
    .maker = "expirable_semaphore",
    .interface = &(const rl_interface){"expirable_semaphore", RL_OPTION_NAMES, methods},
    .keys = (const rl_key *const[]){&key_held, &key_claim, &key_queue, &key_turn, &key_presences, NULL},
    .channel = &channel,
    RL_LEASED,
    .inspect = &inspect_script,
    .keeping = RL_KEPT_FOR_GOOD,
    .held_in = &key_held,
    .permit_ids = true,
    .shared = true,
    .queueing = RL_QUEUE_ONCE_HEARD,
    .hands_off = true,
    .seats = 1,
    .recheck = 2 * RL_SECOND,
};
