#include "wait/grant.h"

#include "hold/reentry.h"
#include "hold/withdraw.h"

#define HAND_OFF_TTL (2 * RL_SECOND) /* as in wait/lib/entry.lua */

static void succeed(rl_waiter *waiter) {
    waiter->op.error.code = RL_OK;
    rl_op_finish(&waiter->op);
}

/* Its owner's other waiters re-enter. */
static void finish_with_hold(rl_waiter *waiter) {
    rl_holder *holder = waiter->op.hold->holder;
    succeed(waiter);
    if (!holder)
        return;
    RL_EACH(at, &holder->waiters)
        rl_waiter_offer_reentry(RL_CONTAINER(at, rl_waiter, in_holder));
}

bool rl_grant_by_pass(rl_waiter *waiter, rl_lease *lease) {
    if (!(waiter->op.hold = rl_hold_new(waiter->lease->handle, lease, &waiter->owner)))
        return false;
    finish_with_hold(waiter);
    return true;
}

bool rl_grant_by_reentry(rl_waiter *waiter) {
    rl_handle *handle = waiter->lease->handle;
    rl_hold *outer = rl_reentry_target(handle, &waiter->owner, &waiter->demand);
    waiter->may_reenter = false;
    if (outer && rl_hold_valid_until(outer) && (waiter->op.hold = rl_hold_new(handle, outer->lease, &waiter->owner)))
        succeed(waiter);
    return waiter->op.done;
}

/* Until when a grant can be trusted that was made no earlier than `from`. */
static rl_time safe_until(const rl_lease *lease, rl_time from, rl_time ttl) {
    return rl_min(rl_lease_safe_until(lease, from, ttl),
                  lease->takeover ? rl_takeover_safe_until(lease->takeover) : RL_NEVER);
}

static void finish_grant(rl_waiter *waiter) {
    int64_t value = waiter->won.value;
    rl_lease *lease = waiter->lease;
    rl_handle *handle = lease->handle;
    rl_error error;
    const rl_exported *exported = waiter->demand.resumes;
    if (!exported && handle->settings[RL_FENCED] && value <= waiter->token_floor) {
        rl_fail(&error, RL_REDIS, "redis %s: the fencing token did not rise (%lld after %lld): its counter was lost",
                rl_config_label(&waiter->op.client->settings.config).text, (long long)value,
                (long long)waiter->token_floor);
        rl_waiter_fail(waiter, &error);
        return;
    }
    if (lease->takeover && !rl_takeover_has_room(lease->takeover, &error)) {
        rl_waiter_fail(waiter, &error);
        return;
    }
    if (!(waiter->op.hold = rl_hold_new(handle, lease, &waiter->owner))) {
        rl_fail_memory(&error);
        rl_waiter_fail(waiter, &error);
        return;
    }
    lease->token = exported ? exported->token : handle->settings[RL_FENCED] ? value : 0;
    lease->period_ms = exported ? exported->period_ms : lease->period_ms;
    handle->last_token = rl_max(handle->last_token, lease->token);
    rl_lease_begin(lease, waiter->won.from, waiter->won.ttl);
    if (handle->kind->passing)
        handle->kind->passing->begin_run(waiter);
    rl_waiter_stop_waiting(waiter, value);
    rl_waiter_drop_lease(waiter);
    finish_with_hold(waiter);
}

/* The old id may be blocked by now, so it is withdrawn and the wait goes on under a new one. */
static bool take_new_id(rl_waiter *waiter) {
    rl_options options = rl_waiter_options(waiter);
    rl_lease *fresh = rl_lease_new(waiter->lease->handle, &options, waiter->demand.count);
    if (!fresh)
        return false;
    rl_withdraw_send(waiter->lease);
    rl_waiter_drop_lease(waiter);
    rl_listener_stop(&waiter->personal);
    waiter->personal.heard = NULL;
    waiter->lease = fresh;
    waiter->joined_at = 0;
    waiter->doubt = (rl_doubt){0};
    waiter->touched = false;
    return true;
}

static void explain_late_grant(const rl_waiter *waiter, rl_error *error) {
    rl_fail_passing(error, RL_UNAVAILABLE, "redis %s: the grant arrived after its %s had run out",
                    rl_config_label(&waiter->op.client->settings.config).text,
                    waiter->lease->takeover ? "takeover window" : "lease");
}

static void on_copies_blocked(void *owner, rl_request *request) {
    rl_waiter *waiter = owner;
    rl_error error = request->error;
    rl_request_drop(&waiter->op.request);
    /* Past that time it may have gone to another, and come back through a copy with another token. */
    if (!error.code && safe_until(waiter->lease, waiter->won.from, waiter->won.ttl) <= rl_now())
        explain_late_grant(waiter, &error);
    if (!error.code)
        finish_grant(waiter);
    else if (take_new_id(waiter))
        rl_waiter_sit_out(waiter, &error);
    else
        rl_waiter_fail(waiter, &error);
}

/* A copy of the acquire that is still on its way would bring the hold back after it was lost, so it is barred first. */
static void grant(rl_waiter *waiter, rl_time from, rl_time ttl, int64_t value) {
    waiter->won = (rl_win){from, ttl, value};
    if (!waiter->doubt.until || rl_waiter_kind(waiter)->grant != RL_GRANTS_HOLD) {
        finish_grant(waiter);
        return;
    }
    rl_waiter_submit(waiter, RL_WAITER_BARRING_COPIES, rl_withdraw_block_request(waiter->lease), on_copies_blocked);
}

void rl_grant_from_reply(rl_waiter *waiter, rl_time sent_at, int64_t value) {
    const rl_lease *lease = waiter->lease;
    if (lease->takeover)
        rl_takeover_stored(lease->takeover, waiter->record, sent_at);
    rl_time now = rl_now(), until = safe_until(lease, sent_at, lease->ttl);
    waiter->touched = true;
    if (until - now < (until - sent_at) / 4 && waiter->state != RL_WAITER_CONFIRMING &&
        now < waiter->demand.give_up_at) {
        rl_waiter_ask(waiter);
        waiter->state = RL_WAITER_CONFIRMING;
    } else if (until <= now) {
        rl_error error;
        explain_late_grant(waiter, &error);
        rl_waiter_sit_out(waiter, &error);
    } else {
        grant(waiter, sent_at, lease->ttl, value);
    }
}

/* A release can give neither the replicas' word, nor a takeover record, nor a token from the clock. And the
 * watchdog may never get to make up a lease that outlives its owner. */
static bool must_ask_for_itself(const rl_waiter *waiter) {
    const rl_lease *lease = waiter->lease;
    if (rl_lease_outlives_owner(lease) && lease->ttl > HAND_OFF_TTL)
        return true;
    return rl_router_confirms(&waiter->op.client->router, lease->handle->name->slot) ||
           lease->handle->settings[RL_FENCED] == RL_CLOCK_TOKENS ||
           (lease->takeover && rl_takeover_safe_until(lease->takeover) != RL_NEVER);
}

/* Redis says how long the entry was queued, and the entry is no older than our first request to join. */
void rl_grant_from_hand_off(rl_waiter *waiter) {
    rl_time now = rl_now(), ttl = rl_min(waiter->lease->ttl, HAND_OFF_TTL);
    rl_time queued = rl_min(waiter->notice.span, now - waiter->joined_at);
    rl_time from = waiter->joined_at + queued - queued / 100;
    if (must_ask_for_itself(waiter) || rl_lease_safe_until(waiter->lease, from, ttl) - now < ttl / 2)
        rl_waiter_ask(waiter);
    else
        grant(waiter, from, ttl, waiter->notice.token);
}

static void answer(rl_waiter *waiter, redisReply *value) {
    waiter->op.reply = rl_reply_share(value);
    succeed(waiter);
}

/* Those in its client's queue were told earlier that there was no value, so this one is new to them too. */
void rl_grant_value_instead(rl_waiter *waiter, rl_request *request) {
    while (waiter->queue && !rl_list_empty(&waiter->queue->queued))
        answer(RL_CONTAINER(waiter->queue->queued.next, rl_waiter, in_queue), request->reply);
    request->ran = false; /* it took nothing, so nothing is to be withdrawn */
    answer(waiter, request->reply);
}
