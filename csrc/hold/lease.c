#include "hold/lease.h"

#include "hold/hold.h"
#include "hold/watchdog.h"

#include <stdlib.h>

#define UNCONFIRMED "its lease ran out before Redis confirmed a renewal"

static rl_client *client_of(const rl_lease *lease) {
    return rl_handle_client(lease->handle);
}

/* A hundredth for clocks that differ in rate, and 10 ms for Redis's rounding and for waking the holder. */
static rl_time rl_drift(rl_time span) {
    return span / 100 + 10 * RL_MS;
}

static void renew_now(void *owner) {
    rl_lease *lease = owner;
    lease->renewal.at = rl_now();
    if (lease->state == RL_LEASE_HELD)
        rl_watchdog_schedule(lease);
}

static bool add_takeover(rl_lease *lease, const rl_options *options) {
    if (!options->takeover || !options->renew || !lease->handle->kind->renew)
        return true;
    rl_time window = rl_min(options->takeover, options->lease / 2);
    if ((lease->takeover = malloc(sizeof *lease->takeover)))
        *lease->takeover = (rl_takeover){.name = lease->handle->name,
                                         .window = window,
                                         .safe_for = window - rl_drift(window),
                                         .outdated = renew_now,
                                         .owner = lease};
    return lease->takeover;
}

rl_lease *rl_lease_new(rl_handle *handle, const rl_options *options, uint32_t count) {
    rl_lease *lease =
        rl_allocate(sizeof *lease + (handle->kind->permit_ids ? sizeof lease->permit_id[0] + count / 8 + 1 : 0));
    if (!lease)
        return NULL;
    lease->refs = 1;
    lease->handle = rl_handle_ref(handle);
    lease->serial = rl_handle_next_serial(handle);
    if (handle->kind->permit_ids)
        memcpy(lease->permit_id->bytes, rl_handle_spell_id(handle, lease->serial, &(rl_id){0}).data, RL_PERMIT_ID_SIZE);
    lease->count = count;
    lease->ttl = options->lease;
    lease->renew = options->renew;
    lease->max_hold = options->max_hold;
    rl_list_init(&lease->holds);
    if (add_takeover(lease, options))
        return lease;
    rl_lease_unref(lease);
    return NULL;
}

rl_lease *rl_lease_ref(rl_lease *lease) {
    lease->refs++;
    return lease;
}

void rl_lease_unref(rl_lease *lease) {
    if (!lease || --lease->refs)
        return;
    RL_ASSERT(rl_list_empty(&lease->holds) && !lease->commands.unanswered);
    rl_lease_end(lease);
    rl_handle_unref(lease->handle);
    free(lease->takeover);
    free(lease->renewal.trouble);
    free(lease);
}

bool rl_lease_outlives_owner(const rl_lease *lease) {
    return lease->handle->kind->permit_ids && !lease->renew;
}

rl_slice rl_lease_id(const rl_lease *lease, rl_id *space) {
    if (lease->handle->kind->permit_ids)
        return (rl_slice){lease->permit_id->bytes, RL_PERMIT_ID_SIZE};
    return rl_handle_spell_id(lease->handle, lease->serial, space);
}

rl_slice rl_lease_queue_id(const rl_lease *lease, rl_id *space) {
    return rl_handle_spell_text_id(lease->handle, lease->serial, space);
}

rl_inputs rl_lease_inputs(const rl_lease *lease, rl_id *space) {
    return (rl_inputs){.handle = lease->handle,
                       .id = rl_lease_id(lease, space),
                       .lease = lease,
                       .ttl = lease->ttl,
                       .place = lease->queued ? RL_PLACE_KEEP : RL_PLACE_NONE};
}

static rl_time trusted(const rl_lease *lease, rl_time ttl) {
    rl_time trust = lease->handle->kind->trust;
    return trust ? rl_min(ttl, trust) : ttl;
}

rl_time rl_lease_safe_until(const rl_lease *lease, rl_time from, rl_time ttl) {
    if (lease->handle->kind->grant != RL_GRANTS_HOLD)
        return RL_NEVER;
    return from + trusted(lease, ttl) - rl_drift(trusted(lease, ttl));
}

static rl_time next_renewal(const rl_lease *lease, rl_time from, rl_time ttl) {
    rl_time trust = lease->handle->kind->trust, ends = from + trusted(lease, ttl);
    rl_time when = RL_NEVER;
    if (lease->renew)
        when = ends - 2 * rl_min(trusted(lease, ttl), lease->ttl) / 3;
    else if (ends < lease->goal)
        when = from + trusted(lease, ttl) / 3;
    return trust ? rl_min(when, from + trust / 3) : when;
}

void rl_lease_begin(rl_lease *lease, rl_time from, rl_time ttl) {
    rl_client *client = client_of(lease);
    RL_ASSERT(lease->state == RL_LEASE_SOUGHT);
    lease->state = RL_LEASE_HELD;
    lease->backed_until = lease->limit = RL_NEVER;
    if (lease->handle->kind->grant != RL_GRANTS_HOLD)
        return;
    lease->goal = from + lease->ttl;
    lease->limit = rl_after(rl_now(), lease->max_hold);
    lease->backed_until = rl_lease_safe_until(lease, from, ttl);
    lease->renewal.at = next_renewal(lease, from, ttl);
    rl_list_push(&client->leases, &lease->in_client);
    if (lease->handle->kind->permit_ids)
        rl_map_add(&client->permits, &lease->permit_id->entry, rl_lease_id(lease, NULL));
    rl_watchdog_schedule(lease);
    if (lease->takeover)
        rl_takeover_follow(lease->takeover);
}

void rl_lease_confirm(rl_lease *lease, rl_time sent_at, rl_time ttl) {
    if (!rl_lease_notice_loss(lease))
        return;
    if (lease->extension.unanswered || sent_at < lease->extension.until)
        ttl = rl_min(ttl, lease->extension.cap);
    lease->backed_until = rl_max(lease->backed_until, rl_lease_safe_until(lease, sent_at, ttl));
    lease->renewal.at = next_renewal(lease, sent_at, ttl);
    rl_watchdog_schedule(lease);
    if (lease->takeover)
        rl_takeover_follow(lease->takeover);
    free(lease->renewal.trouble);
    lease->renewal.trouble = NULL;
}

void rl_lease_restart_limit(rl_lease *lease, rl_time max_hold) {
    if (lease->limit == RL_NEVER && max_hold == RL_NEVER)
        return;
    lease->limit = rl_after(rl_now(), lease->max_hold = max_hold);
    rl_watchdog_schedule(lease);
}

void rl_lease_note_trouble(rl_lease *lease, const rl_error *error) {
    rl_error loss;
    rl_fail(&loss, RL_LOST, UNCONFIRMED ": %s", error->message);
    free(lease->renewal.trouble);
    lease->renewal.trouble = strdup(loss.message);
}

void rl_lease_expect_ttl(rl_lease *lease, rl_time ttl) {
    rl_time now = rl_now();
    bool capped =
        lease->extension.unanswered || now < lease->extension.until || (lease->renewal.request && lease->extension.cap);
    lease->extension.cap = capped ? rl_min(lease->extension.cap, ttl) : ttl;
    lease->extension.unanswered++;
    lease->goal = rl_min(lease->goal, now + ttl);
    lease->backed_until = rl_min(lease->backed_until, rl_lease_safe_until(lease, now, ttl));
    lease->renewal.at = rl_min(lease->renewal.at, next_renewal(lease, now, ttl));
    rl_watchdog_schedule(lease);
}

static const char *why_it_ran_out(rl_lease *lease) {
    const rl_renewal *renewal = &lease->renewal;
    if (lease->limit <= lease->backed_until)
        return "it reached max_hold";
    if (renewal->request && renewal->request->state != RL_REQUEST_OVER && !renewal->trouble) {
        rl_error error = rl_request_explain(renewal->request);
        rl_lease_note_trouble(lease, &error);
    }
    return renewal->trouble ? renewal->trouble : lease->renew ? UNCONFIRMED : "its lease ran out";
}

bool rl_lease_notice_loss(rl_lease *lease) {
    if (lease->state == RL_LEASE_HELD && !rl_lease_valid(lease))
        rl_lease_lose(lease, why_it_ran_out(lease));
    return lease->state == RL_LEASE_HELD;
}

void rl_lease_lose(rl_lease *lease, const char *reason) {
    if (lease->state != RL_LEASE_HELD)
        return;
    /* A fixed lease that ran its course leaves only an unused period. Permits may have been extended elsewhere. */
    bool may_linger = (lease->block_until_ms || lease->extension.cap || (lease->period_ms && !lease->claimed)) &&
                      !rl_lease_outlives_owner(lease);
    bool expired = !lease->renew && !may_linger && rl_now() + rl_drift(lease->ttl) >= lease->goal;
    lease->state = RL_LEASE_LOST;
    lease->loss = reason;
    rl_lease_ref(lease);
    if (expired)
        rl_lease_end(lease);
    else
        rl_watchdog_schedule(lease);
    if (lease->handle->kind->passing)
        lease->handle->kind->passing->end_run(lease);
    rl_holds_lose(lease);
    rl_lease_unref(lease);
}

void rl_lease_end(rl_lease *lease) {
    rl_client *client = client_of(lease);
    lease->state = RL_LEASE_ENDED;
    if (lease->takeover)
        rl_presence_leave(&lease->takeover->user);
    if (!rl_list_linked(&lease->in_client))
        return;
    rl_list_remove(&lease->in_client);
    rl_heap_remove(&client->schedule, &lease->renewal.due);
    if (lease->handle->kind->permit_ids)
        rl_map_remove(&client->permits, &lease->permit_id->entry);
    rl_client_check_closing(client);
}

void rl_lease_abandon(rl_lease *lease, const char *reason) {
    rl_lease_ref(lease);
    rl_lease_lose(lease, reason);
    rl_lease_end(lease);
    rl_lease_unref(lease);
}
