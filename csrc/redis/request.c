#include "redis/request.h"

#include "redis/batch.h"
#include "redis/replicas.h"
#include "redis/survey.h"

#include <stdlib.h>

#define DEADLINE_PLACEHOLDER "0000000000000"
#define FIRST_RETRY (5 * RL_MS)
#define LONGEST_RETRY (200 * RL_MS)
/* A copy sent later than this before the deadline would only turn a known outcome into an unknown one. */
#define LAST_CALL (25 * RL_MS)
#define PROMPT_REDIRECTIONS 5
/* So many bytes of requests keep Redis busy for a few hundredths of a second. Later ones wait here, where time that
 * passes costs them nothing. */
#define MOST_LOAD ((size_t)256 << 10)

rl_request *rl_request_new(rl_router *router, rl_script *script) {
    rl_request *request = rl_allocate(sizeof *request);
    if (!request)
        return NULL;
    request->router = router;
    request->script = rl_script_ref(script);
    request->foreign = script && script->foreign;
    request->refs = 1;
    request->slot = RL_ANY_SLOT;
    request->takes = RL_NEED_NOT_BE_KEPT;
    request->deadline = rl_now() + router->config->io_timeout;
    request->patience = router->config->io_timeout / 3;
    return request;
}

static void unref(rl_request *request) {
    if (--request->refs)
        return;
    rl_script_unref(request->script);
    rl_buffer_free(&request->body);
    rl_reply_free(request->reply);
    free(request);
}

void rl_request_word(rl_request *request, rl_slice word) {
    if (!request)
        return;
    rl_resp_string(&request->body, word);
    request->words++;
}

void rl_request_key(rl_request *request, rl_slice key) {
    rl_request_word(request, key);
    if (request && request->keys++ == 0)
        request->first_key_end = request->body.size;
}

rl_slice rl_request_last_key(const rl_request *request) {
    rl_slice rest = rl_buffer_slice(&request->body), key = rl_text("");
    for (size_t at = 0; at < request->keys; at++) {
        int64_t size = 0;
        rl_slice_number(rl_slice_from(rl_slice_cut(&rest, '\r'), strlen("$")), &size);
        key = (rl_slice){rest.data + strlen("\n"), (size_t)size};
        rest = rl_slice_from(rest, key.size + strlen("\n\r\n"));
    }
    return key;
}

void rl_request_number(rl_request *request, int64_t number) {
    rl_digits space;
    rl_request_word(request, rl_decimal(&space, number));
}

void rl_request_deadline(rl_request *request) {
    rl_request_word(request, rl_text(DEADLINE_PLACEHOLDER));
    if (request && !request->body.failed)
        request->deadline_at = request->body.size - strlen(DEADLINE_PLACEHOLDER "\r\n");
}

static void write_deadline(rl_request *request, int64_t deadline_ms) {
    rl_digits space;
    rl_slice digits = rl_decimal(&space, request->deadline_ms = deadline_ms);
    char *field = request->body.data + request->deadline_at;
    memset(field, '0', strlen(DEADLINE_PLACEHOLDER));
    memcpy(field + strlen(DEADLINE_PLACEHOLDER) - digits.size, digits.data, digits.size);
}

rl_request *rl_request_succeed(rl_request *request, const rl_request *finished) {
    if (!request || request->body.failed)
        return request;
    request->deadline = finished->deadline;
    request->unanswered = finished->unanswered;
    request->was_sent = true;
    if (request->deadline_at)
        write_deadline(request, finished->deadline_ms);
    return request;
}

static bool always(const redisReply *reply) {
    (void)reply;
    return true;
}

void rl_request_confirm_if_all(rl_request *request) {
    if (request && request->router->config->confirm_all)
        request->needs_replicas = always;
}

static void stop(rl_request *request) {
    if (request->state != RL_REQUEST_NEW && request->state != RL_REQUEST_OVER)
        rl_loop_end_job(rl_router_loop(request->router, request->lane));
    request->state = RL_REQUEST_OVER;
    request->link = NULL;
    rl_timer_stop(&request->timer);
    rl_list_remove(&request->queued);
}

static void complete(rl_task *task) {
    rl_request *request = RL_CONTAINER(task, rl_request, completion);
    request->done(request->owner, request);
}

void rl_request_finish(rl_request *request) {
    stop(request);
    request->error.code = RL_OK;
    rl_task_post(&request->completion, complete);
}

void rl_request_fail(rl_request *request, const rl_error *error) {
    rl_error reported = *error;
    if (request->unanswered && !request->harmless && error->code != RL_UNREPLICATED) {
        rl_fail(&reported, RL_UNKNOWN, "%s; it is unknown whether the request took effect", error->message);
        reported.passing = error->passing;
    }
    rl_reply_free(request->reply);
    request->reply = NULL;
    rl_request_finish(request);
    request->error = reported;
}

void rl_request_drop(rl_request **request) {
    if (!*request)
        return;
    stop(*request);
    rl_task_cancel(&(*request)->completion);
    unref(*request);
    *request = NULL;
}

static void on_timer(rl_timer *timer);

static void check_at(rl_request *request, rl_time when) {
    rl_timer_set(&request->timer, rl_min(when, request->deadline), on_timer);
}

void rl_request_hold(rl_request *request, const rl_error *why) {
    request->error = *why;
    check_at(request, request->deadline);
}

/* Every copy carries the first one's deadline, since the record of its outcome is kept only that long. */
static void stamp(rl_request *request, rl_link *link) {
    if (!request->deadline_at || request->deadline_ms)
        return;
    rl_node_refresh_clock(link->lane->node, link);
    write_deadline(request, rl_node_clock_ms(link->lane->node, request->deadline));
}

rl_buffer *rl_request_begin_copy(const rl_request *request, rl_link *link, rl_answer_fn answered, void *owner) {
    if (request->asked) {
        rl_buffer *output = rl_link_expect(link, rl_link_ignore, NULL);
        if (!output)
            return NULL;
        RL_RESP_COMMAND(output, rl_text("ASKING"));
    }
    return rl_link_expect(link, answered, owner);
}

void rl_script_write_call(rl_buffer *output, rl_script *script, bool whole, size_t keys, size_t words) {
    rl_digits space;
    rl_resp_array(output, words + 3);
    rl_resp_string(output, rl_text(whole ? "EVAL" : "EVALSHA"));
    rl_resp_string(output, whole ? script->source : rl_script_digest(script));
    rl_resp_string(output, rl_decimal(&space, (int64_t)keys));
}

static bool write_alone(rl_request *request, rl_link *link) {
    rl_batch_write_before(link, request);
    rl_buffer *output = rl_request_begin_copy(request, link, rl_request_answer, request);
    if (!output)
        return false;
    if (request->script)
        rl_script_write_call(output, request->script, request->send_source, request->keys, request->words);
    else
        rl_resp_array(output, request->words);
    rl_buffer_append(output, rl_buffer_slice(&request->body));
    return true;
}

static void send_copy(rl_request *request, rl_link *link) {
    rl_error error;
    bool shares = request->sharing.most || request->sharing.reads_value;
    stamp(request, link);
    if (request->needs_replicas || request->takes != RL_NEED_NOT_BE_KEPT)
        rl_survey_ask(link);
    if (!(shares ? rl_batch_join(link, request) : write_alone(request, link))) {
        rl_fail_memory(&error);
        rl_request_fail(request, &error);
        return;
    }
    rl_list_remove(&request->queued);
    request->state = RL_REQUEST_SENT;
    request->link = link;
    request->was_sent = true;
    request->sent_source = request->send_source;
    request->refs++;
    request->unanswered++;
    link->load += request->body.size;
    check_at(request, rl_now() + request->patience);
}

static void wait_for_router(rl_request *request) {
    request->state = RL_REQUEST_WAITING;
    request->link = NULL;
    rl_list_push(&request->router->waiting, &request->queued);
    rl_router_resume(request->router);
}

/* Waiting behind our own requests is no outage, as long as Redis answers those. */
static void move_deadline(rl_request *request) {
    if (!request->firm)
        request->deadline = rl_max(request->deadline, request->link->heard_at + request->router->config->io_timeout);
}

void rl_requests_unload(rl_task *unloading) {
    rl_link *link = RL_CONTAINER(unloading, rl_link, unloading);
    bool in_use = !rl_link_closed(link) && !link->retired;
    rl_task_cancel(unloading);
    while (!rl_list_empty(&link->backlog) && (!in_use || link->load < MOST_LOAD)) {
        rl_request *request = RL_CONTAINER(link->backlog.next, rl_request, queued);
        move_deadline(request);
        in_use ? send_copy(request, link) : wait_for_router(request);
    }
}

const rl_error *rl_request_outage(const rl_request *request) {
    const rl_lane *lane = request->awaited;
    if (request->state != RL_REQUEST_WAITING || (lane && lane->ready))
        return NULL;
    const rl_outage *outage = lane ? &lane->node->outage : &request->router->outage;
    return outage->cause.code ? &outage->cause : NULL;
}

static void change_lane(rl_request *request, rl_lane_id lane) {
    rl_loop_end_job(rl_router_loop(request->router, request->lane));
    rl_loop_add_job(rl_router_loop(request->router, request->lane = lane));
}

/* WAIT holds up whatever is behind it, so what it follows has lanes of its own. */
static void choose_lane(rl_request *request, const rl_node *node) {
    if (!request->needs_replicas || request->borrows || !rl_replicas_awaited(node))
        return;
    if (request->lane == RL_LANE_CALLS || request->lane == RL_LANE_UPKEEP)
        change_lane(request, request->lane == RL_LANE_CALLS ? RL_LANE_REPLICATED : RL_LANE_REPLICATED_UPKEEP);
}

static bool is_upkeep(const rl_request *request) {
    return request->lane >= RL_LANE_UPKEEP;
}

/* A server that takes no more connections, or a process with no descriptor left, must not cost a lease. */
static rl_link *borrow_link(rl_request *request, rl_node *node) {
    static const rl_lane_id lenders[] = {RL_LANE_CALLS, RL_LANE_REPLICATED, RL_LANE_UPKEEP};
    if (!is_upkeep(request) || !(request->awaited->trouble.code || request->overdue))
        return NULL;
    for (size_t at = 0; at < RL_COUNT(lenders); at++) {
        if (!node->lanes[lenders[at]].ready)
            continue;
        change_lane(request, lenders[at]);
        request->borrows = true;
        request->awaited = &node->lanes[lenders[at]];
        return request->awaited->ready;
    }
    return NULL;
}

void rl_request_resume(rl_request *request) {
    rl_router *router = request->router;
    request->state = RL_REQUEST_WAITING;
    request->link = NULL;
    rl_list_push(&router->waiting, &request->queued);
    if (request->not_before)
        return;
    rl_node *node = request->asked ? request->asked : request->pinned;
    if (!node)
        node = rl_router_route(router, request->slot);
    if (node)
        choose_lane(request, node);
    request->awaited = node ? &node->lanes[request->lane] : NULL;
    /* An unanswered copy may still run until the deadline, so its request cannot end sooner. */
    bool fails_fast = !is_upkeep(request) && !request->gives_back && !request->unanswered;
    if (fails_fast && rl_request_outage(request)) {
        rl_request_fail(request, rl_request_outage(request));
        return;
    }
    rl_link *link = node ? rl_lane_link(request->awaited) : NULL;
    if (node && !link && request->state == RL_REQUEST_WAITING)
        link = borrow_link(request, node);
    if (link && !request->unanswered && !request->ran && !rl_survey_permits(node, request))
        link = NULL;
    if (link && (request->was_sent || (link->load < MOST_LOAD && rl_list_empty(&link->backlog))))
        send_copy(request, link);
    else if (link)
        rl_list_push(&(request->link = link)->backlog, &request->queued);
    if (request->state == RL_REQUEST_WAITING && !rl_timer_armed(&request->timer))
        check_at(request, rl_now() + request->patience);
}

void rl_request_submit(rl_request *request, void (*done)(void *, rl_request *), void *owner) {
    rl_router *router = request->router;
    rl_error error;
    request->done = done;
    request->owner = owner;
    if (request->body.failed || !router->open) {
        request->body.failed ? rl_fail_memory(&error) : rl_fail(&error, RL_CLOSED, "the client is closed");
        rl_request_fail(request, &error);
        return;
    }
    if (!router->config->replicas)
        request->needs_replicas = NULL;
    rl_loop_add_job(rl_router_loop(router, request->lane));
    rl_request_resume(request);
}

/* Tries again after a pause that grows. `why` is reported if time runs out first. */
static void retry_later(rl_request *request, const rl_error *why) {
    rl_time pause = rl_backoff(FIRST_RETRY, request->retries++, rl_min(LONGEST_RETRY, request->patience));
    rl_time when = rl_now() + pause;
    request->error = *why;
    if (when + LAST_CALL >= request->deadline) {
        if (!request->unanswered || !request->deadline_ms) {
            rl_request_fail(request, why);
            return;
        }
        when = request->deadline; /* only from then on is an unanswered copy refused */
    }
    request->not_before = when;
    request->asked = NULL;
    check_at(request, when);
    rl_request_resume(request);
}

void rl_request_recover(rl_request *request, const rl_link *link, const rl_error *why) {
    rl_error error = *why;
    if (error.code != RL_CLOSED)
        rl_node_blame(link->lane->node, &error);
    rl_reply_free(request->reply);
    request->reply = NULL;
    if (request->repeatable && request->router->open && (error.passing || error.code == RL_REDIS))
        retry_later(request, &error);
    else
        rl_request_fail(request, &error);
}

rl_error rl_request_explain(const rl_request *request) {
    rl_error error;
    /* The last refusal says more than the silence of a retry that had hardly begun. */
    if (request->not_before || (request->state == RL_REQUEST_SENT && request->error.code == RL_REDIS) ||
        (request->state == RL_REQUEST_CONFIRMING && request->error.code == RL_UNREPLICATED)) {
        error = request->error;
    } else if (request->state == RL_REQUEST_CONFIRMING) {
        rl_fail(&error, RL_UNREPLICATED, "the replicas did not confirm in time");
        rl_node_blame(request->awaited->node, &error);
    } else if (request->state == RL_REQUEST_SENT || (request->awaited && request->awaited->ready)) {
        rl_fail_passing(&error, RL_UNAVAILABLE, "no answer in time");
        rl_node_blame(request->awaited->node, &error);
    } else if (request->awaited) {
        rl_lane_explain(request->awaited, &error);
    } else {
        rl_router_explain(request->router, &error);
    }
    return error;
}

static rl_time patience_ends(const rl_request *request) {
    return request->link->heard_at + rl_replicas_silence(request->link) + request->patience;
}

static void check_link(rl_request *request, rl_time now) {
    rl_link *link = request->link;
    if (now < patience_ends(request)) {
        check_at(request, patience_ends(request));
        return;
    }
    check_at(request, request->deadline);
    rl_lane_retire(link);
    if (request->repeatable && request->link == link) {
        request->unanswered += request->state == RL_REQUEST_CONFIRMING; /* it ran, and its reply is given up */
        rl_reply_free(request->reply);
        request->reply = NULL;
        check_at(request, now + request->patience);
        rl_request_resume(request);
    }
}

static void on_timer(rl_timer *timer) {
    rl_request *request = RL_CONTAINER(timer, rl_request, timer);
    rl_time now = rl_now();
    bool in_backlog = request->state == RL_REQUEST_WAITING && request->link;
    if (in_backlog)
        move_deadline(request);
    if (now >= request->deadline) {
        rl_error error = rl_request_explain(request);
        rl_request_fail(request, &error);
    } else if (in_backlog) {
        check_at(request, now + request->patience);
        rl_task_post(&request->link->unloading, rl_requests_unload);
        if (now >= patience_ends(request))
            rl_lane_retire(request->link);
    } else if (request->state != RL_REQUEST_WAITING) {
        check_link(request, now);
    } else if (request->not_before) {
        request->not_before = 0;
        rl_request_resume(request);
    } else {
        check_at(request, now + request->patience);
        if (!request->pinned)
            rl_router_doubt(request->router);
        if (request->awaited)
            rl_lane_hurry(request->awaited, request->patience);
        request->overdue = true;
        if (request->state == RL_REQUEST_WAITING && is_upkeep(request))
            rl_request_resume(request);
    }
}

static void redirect(rl_request *request, const rl_verdict *verdict, rl_error *error) {
    rl_router *router = request->router;
    rl_node *target = router->slots && !request->pinned ? rl_router_node(router, &verdict->target) : NULL;
    if (!target) {
        rl_fail(error, RL_CONFIG, "%s: this is a cluster node, so give it as cluster = { \"host:port\" }",
                error->message);
        rl_request_fail(request, error);
        return;
    }
    request->slot = verdict->slot;
    request->asked = verdict->ruling == RL_RULING_ASK ? target : NULL;
    if (verdict->ruling == RL_RULING_MOVED) {
        router->slots[verdict->slot] = target;
        target->serves = true;
        rl_router_doubt(router);
    }
    if (++request->redirections % PROMPT_REDIRECTIONS) {
        rl_request_resume(request);
        return;
    }
    rl_fail_passing(error, RL_UNAVAILABLE, "%s: the slot is migrating", error->message);
    retry_later(request, error);
}

static void on_refusal(rl_request *request, rl_link *link, rl_slice text) {
    rl_node *node = link->lane->node;
    rl_verdict verdict = rl_verdict_of(text, request->foreign, &node->endpoint);
    rl_error error;
    text = verdict.text;
    request->spread = verdict.spread;
    rl_fail_passing(&error, verdict.code, "%.*s", (int)rl_min((int64_t)text.size, sizeof error.message), text.data);
    if (verdict.ruling == RL_RULING_LATE)
        rl_fail_passing(&error, RL_UNAVAILABLE, "the request arrived after its deadline");
    if (verdict.ruling == RL_RULING_AGAIN)
        rl_fail_passing(&error, RL_UNAVAILABLE, "expired entries are still being swept; try again");
    if (verdict.ruling == RL_RULING_PASSING && rl_slice_starts(text, "TRYAGAIN"))
        rl_fail_passing(&error, verdict.code, "%s: the slot is migrating", error.message);
    rl_node_blame(node, &error);

    bool in_time = rl_now() + LAST_CALL < request->deadline;
    if (verdict.ruling == RL_RULING_NO_SCRIPT && request->script && !request->sent_source) {
        request->send_source = true;
        rl_request_resume(request);
    } else if (verdict.ruling == RL_RULING_MOVED || verdict.ruling == RL_RULING_ASK) {
        redirect(request, &verdict, &error);
    } else if (verdict.ruling == RL_RULING_AGAIN && in_time) {
        rl_request_resume(request);
    } else if (verdict.ruling == RL_RULING_LATE && request->unanswered == 0) {
        rl_node_set_clock(node, verdict.clock_ms * RL_MS);
        request->deadline_ms = 0;
        retry_later(request, &error);
    } else if (verdict.ruling == RL_RULING_WRONG_NODE) {
        verdict.may_have_run ? rl_request_fail(request, &error) : retry_later(request, &error);
        rl_node_pass_over(link);
        if (!link->retired)
            rl_node_retire_links(node);
    } else if (verdict.ruling == RL_RULING_PASSING && !request->impatient && !verdict.may_have_run) {
        if (rl_slice_starts(text, "CLUSTERDOWN"))
            rl_router_doubt(request->router);
        retry_later(request, &error);
    } else {
        error.passing = verdict.ruling != RL_RULING_FINAL && verdict.ruling != RL_RULING_NO_SCRIPT;
        request->ran |= !error.passing;
        rl_request_fail(request, &error);
    }
}

static void on_reply(rl_request *request, rl_answer *answer) {
    request->ran = true;
    request->reply = answer->reply;
    request->sent_at = answer->sent_at;
    answer->reply = NULL;
    if (request->needs_replicas && rl_replicas_awaited(answer->link->lane->node) &&
        request->needs_replicas(request->reply)) {
        request->state = RL_REQUEST_CONFIRMING;
        request->link = answer->link;
        request->awaited = answer->link->lane;
        request->not_before = 0;
        check_at(request, rl_now() + request->patience);
        rl_replicas_confirm(answer->link, request);
    } else {
        rl_request_finish(request);
    }
}

static void end_copy(rl_request *request, rl_link *link) {
    link->load -= request->body.size;
    if (link->load < MOST_LOAD / 2 && !rl_list_empty(&link->backlog) && !rl_link_closed(link))
        rl_task_post(&link->unloading, rl_requests_unload);
    unref(request);
}

void rl_request_unsend(rl_request *request, rl_link *link) {
    request->unanswered--;
    if (request->state == RL_REQUEST_SENT && request->link == link)
        wait_for_router(request);
    end_copy(request, link);
}

void rl_request_answer(void *owner, rl_answer *answer) {
    rl_request *request = owner;
    bool latest = request->state == RL_REQUEST_SENT && request->link == answer->link;
    bool wanted = request->state == RL_REQUEST_SENT || request->state == RL_REQUEST_WAITING;
    if (answer->reply)
        answer->link->lane->node->router->answered_at = answer->link->heard_at;
    /* An older copy's error settles nothing, and its late success stays counted: the owner has not seen it. */
    if (!answer->reply && latest) {
        rl_request_recover(request, answer->link, &answer->link->failure);
    } else if (rl_reply_is(answer->reply, REDIS_REPLY_ERROR) && latest) {
        request->unanswered--;
        on_refusal(request, answer->link, rl_reply_text(answer->reply));
    } else if (answer->reply && answer->reply->type != REDIS_REPLY_ERROR && wanted) {
        request->unanswered--;
        on_reply(request, answer);
    } else if (rl_reply_is(answer->reply, REDIS_REPLY_ERROR)) {
        /* Where a round trip outlasts its patience, only older copies are ever answered. */
        request->send_source |= rl_slice_starts(rl_reply_text(answer->reply), "NOSCRIPT");
    }
    end_copy(request, answer->link);
}
