#include "hold/watchdog.h"

#include "hold/hold.h"
#include "hold/withdraw.h"

#include <stdlib.h>

#define BATCH 128
#define ROUND ((size_t)4 * BATCH) /* leases per tick, which bounds the buffers and the time under the mutex */
#define BETWEEN_ROUNDS (2 * RL_MS)
#define PERMITS_PER_ROUND 1000 /* each costs Redis as much as a lock */
/* The holder hears of a loss this long before anyone can gain by it. */
#define CLEAR_AFTER (20 * RL_MS)

typedef struct batch {
    rl_request *request;
    size_t count;
    rl_lease *leases[BATCH];
    rl_time ttls[BATCH];
    uint32_t records[BATCH]; /* the number of each takeover record */
} batch;

static void tick(rl_timer *timer);

/* The timer is only moved earlier. It rings idly once after the last release, which costs less than following each. */
static void arm(rl_client *client) {
    rl_heap_node *first = client->schedule.top;
    if (first && !client->gathering && (!rl_timer_armed(&client->watchdog) || first->key < client->watchdog.node.key))
        rl_timer_set(&client->watchdog, first->key, tick);
}

void rl_watchdog_schedule(rl_lease *lease) {
    rl_client *client = rl_handle_client(lease->handle);
    if (!rl_list_linked(&lease->in_client))
        return;
    rl_time due =
        lease->renewal.request ? rl_lease_valid_until(lease) : rl_min(rl_lease_valid_until(lease), lease->renewal.at);
    rl_heap_set(&client->schedule, &lease->renewal.due, lease->state == RL_LEASE_LOST ? rl_now() + CLEAR_AFTER : due);
    arm(client);
}

void rl_watchdog_renew_all(rl_client *client) {
    RL_EACH(at, &client->leases) {
        rl_lease *lease = RL_CONTAINER(at, rl_lease, in_client);
        if (lease->state == RL_LEASE_HELD) {
            lease->renewal.at = rl_now();
            rl_watchdog_schedule(lease);
        }
    }
}

rl_request *rl_renewal_request(rl_lease *const *leases, const rl_time *ttls, size_t count, bool exact) {
    rl_id ids[BATCH];
    rl_inputs items[BATCH], inputs = {.handle = leases[0]->handle, .exact = exact};
    for (size_t at = 0; at < count; at++) {
        items[at] = rl_lease_inputs(leases[at], &ids[at]);
        items[at].ttl = ttls[at];
    }
    rl_request *request = rl_script_batch(inputs.handle->kind->renew, &inputs, items, count);
    rl_request_confirm_if_all(request);
    return request;
}

int rl_renewal_result(const rl_request *request, size_t index) {
    const redisReply *kept = rl_reply_at(request->reply, index);
    return rl_reply_is(kept, REDIS_REPLY_INTEGER) && (kept->integer == 0 || kept->integer == 1) ? (int)kept->integer
                                                                                                : -1;
}

/* Short enough to get through in what is left after a cut of half the TTL. */
static rl_time patience_for(const rl_lease *lease, rl_time now) {
    rl_time io_timeout = rl_handle_client(lease->handle)->settings.config.io_timeout;
    rl_time longest = rl_min(io_timeout / 3, lease->takeover ? lease->takeover->window : RL_NEVER);
    return rl_max(rl_min((rl_lease_valid_until(lease) - now) / 10, longest), 10 * RL_MS);
}

static void retry(rl_lease *lease, const rl_error *error) {
    rl_time now = rl_now();
    if (lease->state != RL_LEASE_HELD)
        return;
    if (error->code)
        rl_lease_note_trouble(lease, error);
    lease->renewal.at = now + rl_min(patience_for(lease, now), 200 * RL_MS);
    rl_watchdog_schedule(lease);
}

/* Its commit may be what removed it. */
static bool is_committing(const rl_lease *lease) {
    return !rl_list_empty(&lease->holds) && RL_CONTAINER(lease->holds.next, rl_hold, in_lease)->committing;
}

static void on_renewed(void *owner, rl_request *request) {
    batch *renewal = owner;
    rl_client *client = rl_handle_client(renewal->leases[0]->handle);
    /* A proxy can hide a cluster behind one address. */
    client->slots_matter |= request->spread == RL_SPREAD_SLOTS;
    /* One key that is denied, or has moved while its slot migrates, must not cost the others their lease. */
    bool split = request->error.code == RL_AUTH || request->spread == RL_SPREAD_MIGRATING;
    for (size_t at = 0; at < renewal->count; at++) {
        rl_lease *lease = renewal->leases[at];
        int kept = rl_renewal_result(request, at);
        lease->renewal.request = NULL;
        lease->renewal.alone = kept < 0 && (split || lease->renewal.alone);
        client->stats.renewals += kept == 1;
        if (kept == 1 && lease->takeover)
            rl_takeover_stored(lease->takeover, renewal->records[at], request->sent_at);
        if (kept == 1)
            rl_lease_confirm(lease, request->sent_at, renewal->ttls[at]);
        else if (kept == 0 && !is_committing(lease))
            rl_lease_lose(lease, "Redis no longer shows it");
        else
            retry(lease, &request->error);
        rl_lease_unref(lease);
    }
    rl_request_drop(&renewal->request);
    free(renewal);
}

static void send_batch(rl_lease **leases, size_t count, rl_time now) {
    batch *renewal = calloc(1, sizeof *renewal);
    rl_time patience = RL_NEVER, last_chance = 0;
    for (size_t at = 0; renewal && at < count; at++) {
        rl_lease *lease = renewal->leases[at] = leases[at];
        renewal->ttls[at] = rl_max(rl_max(lease->renew ? lease->ttl : 0, lease->goal - now), RL_MS);
        renewal->records[at] = lease->takeover ? rl_takeover_prepare(lease->takeover) : 0;
        patience = rl_min(patience, patience_for(lease, now));
        last_chance = rl_max(last_chance, rl_lease_valid_until(lease));
    }
    rl_request *request = renewal ? rl_renewal_request(leases, renewal->ttls, count, false) : NULL;
    if (!request) {
        rl_error error;
        rl_fail_memory(&error);
        for (size_t at = 0; at < count; at++)
            retry(leases[at], &error);
        free(renewal);
        return;
    }
    for (size_t at = 0; at < count; at++) {
        rl_lease_ref(leases[at])->renewal.request = request;
        rl_watchdog_schedule(leases[at]);
    }
    renewal->count = count;
    renewal->request = request;
    request->lane = RL_LANE_UPKEEP;
    request->harmless = request->impatient = true;
    request->patience = patience;
    request->deadline = rl_min(request->deadline, last_chance);
    rl_request_submit(request, on_renewed, renewal);
}

/* Leases that compare equal can share a request. */
static int compare(const void *first, const void *second) {
    const rl_handle *a = (*(rl_lease *const *)first)->handle, *b = (*(rl_lease *const *)second)->handle;
    const rl_client *client = rl_handle_client(a);
    if (a->kind != b->kind)
        return strcmp(a->kind->name, b->kind->name);
    return client->slots_matter || rl_router_sharded(&client->router) ? a->name->slot - b->name->slot : 0;
}

static void renew(rl_lease **leases, size_t count, rl_time now) {
    qsort(leases, count, sizeof(rl_lease *), compare);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && end - first < BATCH; end++)
            if (leases[first]->renewal.alone || leases[end]->renewal.alone ||
                compare(&leases[first], &leases[end]) != 0)
                break;
        send_batch(leases + first, end - first, now);
    }
}

/* A lease in the last quarter of its period joins those that are due, so that they stay in step from then on. */
static bool wants_renewal(const rl_lease *lease, rl_time now) {
    rl_time early = rl_min(rl_lease_valid_until(lease) - lease->renewal.at, lease->ttl) / 8;
    return lease->state == RL_LEASE_HELD && !lease->renewal.request &&
           lease->renewal.at < rl_lease_valid_until(lease) && lease->renewal.at - early <= now;
}

static void tick(rl_timer *timer) {
    rl_client *client = RL_CONTAINER(timer, rl_client, watchdog);
    rl_lease *due[ROUND];
    size_t count = 0, permits = 0;
    rl_time now = rl_now();
    while (client->schedule.top && count < ROUND && permits < PERMITS_PER_ROUND) {
        rl_lease *lease = RL_CONTAINER(client->schedule.top, rl_lease, renewal.due);
        if (lease->renewal.due.key > now && !((count || client->gathering) && wants_renewal(lease, now)))
            break;
        if (lease->state == RL_LEASE_LOST) {
            rl_withdraw_send(lease);
        } else if (rl_lease_notice_loss(lease)) {
            due[count++] = rl_lease_ref(lease);
            permits += lease->count;
            rl_heap_remove(&client->schedule, &lease->renewal.due);
        }
    }
    renew(due, count, now);
    for (size_t at = 0; at < count; at++)
        rl_lease_unref(due[at]);
    client->gathering = count == ROUND || permits >= PERMITS_PER_ROUND;
    rl_timer_set(timer, client->gathering ? now + BETWEEN_ROUNDS : RL_NEVER, tick);
    arm(client);
}
