#include "redis/replicas.h"

#define ASK_EVERY (100 * RL_MS)
/* A yes that is in use is renewed this early, so that no call waits for the next. */
#define RENEW_AFTER (3 * RL_PRIMACY_LASTS / 4)
/* An address may follow a promotion this much later. After that, a replica that nobody lists has been removed. */
#define MISSED_FOR (60 * RL_SECOND)
/* However long io_timeout is, a silent replica must not cost a hold with the default lease. */
#define LONGEST_DELAY (5 * RL_SECOND)
/* Redis notices that a WAIT is over when its timer next runs. */
#define SERVER_TICK (100 * RL_MS)

/* A write that leaves nothing, and is not logged. The first deletion lets it through when memory is full. */
#define MARK_SCRIPT                                                                                                    \
    "redis.set_repl(redis.REPL_REPLICA) redis.call('DEL', KEYS[1]) redis.call('SET', KEYS[1], '') "                    \
    "return redis.call('DEL', KEYS[1])"

static void send_wait(rl_link *link);
static void review(rl_node *node, bool asked_before);

static const rl_config *config_of(const rl_link *link) {
    return link->lane->node->router->config;
}

void rl_replicas_expect(rl_node *node, int count) {
    if (node->router->config->replicas == RL_AUTO_REPLICAS && count > node->replicas.expected)
        node->replicas.expected = count;
}

void rl_replicas_announce(rl_node *node, int count) {
    rl_replicas_expect(node, node->replicas.announced = count);
}

static rl_time longest_wait(const rl_link *link) {
    return rl_min(config_of(link)->io_timeout / 4, config_of(link)->replicas > 0 ? RL_NEVER : LONGEST_DELAY);
}

rl_time rl_replicas_silence(const rl_link *link) {
    return link->wait.in_flight ? longest_wait(link) + SERVER_TICK : 0;
}

bool rl_replicas_wait_refused(const rl_answer *answer, rl_error *error) {
    rl_slice text = rl_reply_text(answer->reply);
    bool denied = rl_slice_starts(text, "NOPERM");
    if (denied || rl_slice_contains(text, "unknown command") || rl_slice_contains(text, "not allowed") ||
        rl_slice_contains(text, "nsupported"))
        return !rl_fail(error, denied ? RL_AUTH : RL_CONFIG,
                        "replicas must confirm, but WAIT is refused: allow it (+wait), or accept that a failover "
                        "loses writes with replicas = 0 (%s)",
                        text.data);
    return false;
}

static void end_all(rl_link *link, rl_error *error) {
    if (error)
        rl_node_blame(link->lane->node, error);
    for (rl_list *at; (at = rl_list_pop(&link->wait.covered));) {
        rl_request *request = RL_CONTAINER(at, rl_request, queued);
        error ? rl_request_fail(request, error) : rl_request_finish(request);
    }
}

/* The write may be on the primary alone, so it counts as unanswered, and is made again where WAIT can follow it. */
static void recover_all(rl_link *link, rl_list *requests, const rl_error *why) {
    for (rl_list *at; (at = rl_list_pop(requests));) {
        rl_request *request = RL_CONTAINER(at, rl_request, queued);
        rl_error error;
        request->unanswered++;
        rl_fail(&error, RL_UNREPLICATED, "it ran, but the replicas did not confirm it: %s", why->message);
        rl_node_blame(link->lane->node, &error);
        request->repeatable ? rl_request_recover(request, link, why) : rl_request_fail(request, &error);
    }
}

void rl_replicas_abandon(rl_link *link) {
    rl_task_cancel(&link->wait.sending);
    recover_all(link, &link->wait.short_of_replicas, &link->failure);
    recover_all(link, &link->wait.covered, &link->failure);
    recover_all(link, &link->wait.next, &link->failure);
}

static void on_pause_over(rl_timer *timer) {
    review(RL_CONTAINER(timer, rl_node, primacy.pause), true);
}

/* A yes from before the replica went missing says nothing of why it did. */
static bool covers(const rl_node *node, rl_time written_at) {
    rl_time yes = node->primacy.affirmed_at;
    return yes >= node->replicas.missing_since && written_at < yes + RL_PRIMACY_LASTS;
}

static void forget_removed(rl_node *node) {
    rl_replica_state *replicas = &node->replicas;
    int left = (int)rl_max(node->survey.online, replicas->announced);
    replicas->missing = (int)rl_max(0, replicas->missing - (replicas->expected - left));
    replicas->expected = left;
}

static void review(rl_node *node, bool asked_before) {
    bool used = false, wanted = false;
    for (size_t id = 0; id < RL_LANE_COUNT; id++)
        RL_EACH(at, &node->lanes[id].links) {
            rl_list *requests = &RL_CONTAINER(at, rl_link, in_lane)->wait.short_of_replicas;
            while (!rl_list_empty(requests) &&
                   covers(node, RL_CONTAINER(requests->next, rl_request, queued)->sent_at)) {
                rl_request_finish(RL_CONTAINER(requests->next, rl_request, queued));
                node->router->degraded++;
                used = true;
            }
            wanted |= !rl_list_empty(requests);
        }
    if (used && node->primacy.affirmed_at - node->replicas.missing_since >= MISSED_FOR)
        forget_removed(node);
    wanted |= used && rl_now() - node->primacy.affirmed_at >= RENEW_AFTER;
    if (wanted && !rl_timer_armed(&node->primacy.pause)) {
        rl_timer_set(&node->primacy.pause, rl_now() + ASK_EVERY, on_pause_over);
        node->router->config->discovery->ask_primacy(node, asked_before);
    }
}

/* The requests finish on a yes. Without one they go on asking until their deadline, or until their link is closed in
 * favour of the new primary. */
static void await_primacy(rl_link *link, int confirmed) {
    rl_node *node = link->lane->node;
    rl_replica_state *replicas = &node->replicas;
    rl_error why;
    /* While the client was idle, the replica may have come back and gone again. */
    if (replicas->expected - confirmed > replicas->missing || rl_now() - replicas->missed_at > MISSED_FOR / 2)
        replicas->missing_since = rl_now();
    replicas->missed_at = rl_now();
    replicas->missing = replicas->expected - confirmed;
    rl_fail(&why, RL_UNREPLICATED, "%d of %d replicas confirmed, and %s that this is still the primary", confirmed,
            replicas->expected, config_of(link)->discovery->witness);
    rl_node_blame(node, &why);
    for (rl_list *at; (at = rl_list_pop(&link->wait.covered));) {
        rl_list_push(&link->wait.short_of_replicas, at);
        rl_request_hold(RL_CONTAINER(at, rl_request, queued), &why);
    }
    review(node, false);
}

void rl_replicas_affirm(rl_node *node, rl_time asked_at) {
    node->primacy.affirmed_at = asked_at ? rl_max(node->primacy.affirmed_at, asked_at) : 0;
    if (asked_at)
        review(node, false);
}

static void settle(rl_link *link, int confirmed) {
    rl_node *node = link->lane->node;
    int strict = config_of(link)->replicas, needed = strict > 0 ? strict : node->replicas.expected;
    rl_error error;
    if (confirmed >= needed) {
        node->replicas.missing = 0;
        end_all(link, NULL);
    } else if (strict > 0) {
        rl_fail(&error, RL_UNREPLICATED, "%d of %d replicas confirmed", confirmed, needed);
        end_all(link, &error);
    } else {
        await_primacy(link, confirmed);
    }
}

/* With "auto", nobody waits for a replica that is known to be gone or silent, or that has just kept a call waiting. */
static int worth_waiting_for(const rl_node *node) {
    if (node->router->config->replicas > 0)
        return node->router->config->replicas;
    int count = node->survey.source == RL_REPLICAS_HIDDEN ? node->replicas.expected : node->survey.answering;
    return rl_now() < node->replicas.fewer_until ? (int)rl_min(count, node->replicas.prompt) : count;
}

static void on_wait(void *owner, rl_answer *answer) {
    rl_link *link = answer->link;
    rl_replica_state *replicas = owner;
    rl_error error;
    int64_t count;
    link->wait.in_flight = false;
    if (rl_link_closed(link))
        return;
    if (rl_replicas_wait_refused(answer, &error)) {
        end_all(link, &error);
    } else if (!rl_reply_number(answer->reply, &count)) { /* as when it has become a replica */
        rl_fail_passing(&error, RL_UNAVAILABLE, "WAIT failed: %s", rl_reply_text(answer->reply).data);
        recover_all(link, &link->wait.covered, &error);
    } else if (link->wait.mark == RL_MARK_FAILED_TWICE) {
        rl_fail(&error, RL_UNREPLICATED, "the write that WAIT needs before it failed; it needs +eval +set +del");
        end_all(link, &error);
    } else if (link->wait.mark != RL_MARK_FAILED) {
        count = rl_max(0, rl_min(count, INT32_MAX));
        if (count < link->wait.asked_for) {
            replicas->prompt = (int)count;
            replicas->fewer_until = rl_now() + RL_PRIMACY_LASTS;
        }
        settle(link, (int)count);
    }
    send_wait(link);
}

static void on_marked(void *owner, rl_answer *answer) {
    (void)owner;
    rl_wait *wait = &answer->link->wait;
    if (rl_reply_is(answer->reply, REDIS_REPLY_INTEGER))
        wait->mark = RL_MARK_MADE;
    else
        wait->mark = wait->mark == RL_MARK_FAILED ? RL_MARK_FAILED_TWICE : RL_MARK_FAILED;
}

static int another_slot(const rl_node *node, int slot) {
    for (int step = 1; node->router->slots && step < RL_SLOTS; step++)
        if (node->router->slots[(slot + RL_SLOTS - step) % RL_SLOTS] == node)
            return (slot + RL_SLOTS - step) % RL_SLOTS;
    return slot;
}

/* Beside a key that the request has used, where an ACL allows it. If that fails, as it does while the slot migrates,
 * under the client's prefix in another slot. */
static void spell_mark(const rl_link *link, rl_buffer *key) {
    rl_slice used = rl_request_last_key(RL_CONTAINER(link->wait.covered.next, rl_request, queued));
    bool beside = link->wait.mark != RL_MARK_FAILED;
    int slot = beside ? rl_slot_of(used) : another_slot(link->lane->node, rl_slot_of(used));
    rl_digits digits;
    rl_slice tag = rl_decimal(&digits, config_of(link)->topology == RL_CLUSTER ? rl_slot_tag(slot) : 0),
             prefix = {config_of(link)->prefix, config_of(link)->prefix_size};
    rl_slice near[] = {used, rl_text(":redlatch:mark:{"), tag, rl_text("}"), {0}},
             far[] = {rl_text("redlatch:{"), tag, rl_text("}:"), prefix, rl_text("mark")};
    for (size_t at = 0; at < RL_COUNT(near); at++)
        rl_buffer_append(key, beside ? near[at] : far[at]);
}

/* From Redis 7.2, WAIT covers the stream only up to its own connection's last write. A request that changed nothing
 * may rest on a later write of another connection's, so one more is made. */
static void mark_stream(rl_link *link) {
    rl_buffer key = {0};
    spell_mark(link, &key);
    rl_buffer *output = key.failed ? NULL : rl_link_expect(link, on_marked, NULL);
    if (output)
        RL_RESP_COMMAND(output, rl_text("EVAL"), rl_text(MARK_SCRIPT), rl_text("1"), rl_buffer_slice(&key));
    else
        link->wait.mark = RL_MARK_FAILED_TWICE;
    rl_buffer_free(&key);
}

static void send_wait(rl_link *link) {
    rl_wait *wait = &link->wait;
    rl_node *node = link->lane->node;
    if (wait->in_flight || rl_link_closed(link))
        return;
    if (rl_list_empty(&wait->covered)) { /* else their mark has failed, and is tried elsewhere */
        rl_list_take(&wait->covered, &wait->next);
        wait->mark = RL_MARK_MADE;
    }
    if (rl_list_empty(&wait->covered))
        return;
    if (!(wait->asked_for = worth_waiting_for(node))) {
        settle(link, 0);
        send_wait(link);
        return;
    }
    if (!wait->covers_all_links)
        mark_stream(link);
    rl_buffer *output = rl_link_expect(link, on_wait, &node->replicas);
    if (!output) {
        rl_error error;
        rl_fail(&error, RL_UNREPLICATED, "out of memory");
        end_all(link, &error);
        return;
    }
    rl_digits count, timeout;
    RL_RESP_COMMAND(output, rl_text("WAIT"), rl_decimal(&count, wait->asked_for),
                    rl_decimal(&timeout, rl_ceil_ms(longest_wait(link))));
    wait->in_flight = true;
}

static void send_wait_now(rl_task *task) {
    send_wait(RL_CONTAINER(task, rl_link, wait.sending));
}

/* As a task, so that one WAIT covers all the replies that arrived together. A retired link would be closed by then. */
void rl_replicas_confirm(rl_link *link, rl_request *request) {
    rl_list_push(&link->wait.next, &request->queued);
    link->retired ? send_wait(link) : rl_task_post(&link->wait.sending, send_wait_now);
}
