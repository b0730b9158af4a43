#include "redis/survey.h"

#include "redis/greeting.h"
#include "redis/replicas.h"

#define FRESH_FOR RL_SECOND
/* A replica reports each second, and INFO counts whole seconds. */
#define SILENT_AFTER_SECONDS 3

static rl_slice value_among(rl_slice text, char separator, const char *name, char mark) {
    while (text.size) {
        rl_slice value = rl_slice_cut(&text, separator);
        if (rl_slice_is(rl_slice_cut(&value, mark), name))
            return rl_slice_trim(value);
    }
    return rl_text("");
}

rl_slice rl_info_field(rl_slice info, const char *name) {
    return value_among(info, '\n', name, ':');
}

static bool ask(rl_link *link, rl_answer_fn answered, const char *command, const char *section) {
    rl_buffer *output = rl_link_expect(link, answered, &link->lane->node->survey);
    if (output)
        rl_resp_command(output, (rl_slice[]){rl_text(command), rl_text(section)}, section[0] ? 2 : 1);
    return output;
}

/* An error that passes, such as BUSY, says nothing. */
static bool is_hidden(const rl_answer *answer) {
    return answer->reply &&
           (answer->reply->type != REDIS_REPLY_ERROR ||
            rl_verdict_of(rl_reply_text(answer->reply), false, &answer->link->lane->node->endpoint).ruling ==
                RL_RULING_FINAL);
}

/* A replica's own replicas are not ours to wait for. */
static void note_replicas(rl_link *link, rl_slice role, int online, int answering) {
    rl_node *node = link->lane->node;
    link->on_replica = !rl_slice_is(role, "master");
    node->survey.online = link->on_replica ? 0 : online;
    node->survey.answering = link->on_replica ? 0 : answering;
    rl_replicas_expect(node, node->survey.online);
}

static void on_role(void *owner, rl_answer *answer) {
    rl_survey *survey = owner;
    rl_slice role = rl_reply_text(rl_reply_at(answer->reply, 0));
    int online = (int)rl_reply_count(rl_reply_at(answer->reply, 2));
    if (role.size) {
        survey->source = RL_REPLICAS_BY_ROLE;
        note_replicas(answer->link, role, online, online);
    } else if (is_hidden(answer)) {
        survey->source = RL_REPLICAS_HIDDEN;
        survey->online = 0;
    }
    rl_greeting_end_if_answered(answer->link);
}

static void read_replication(rl_link *link, rl_slice info) {
    int online = 0, answering = 0;
    for (rl_slice rest = info; rest.size;) {
        rl_slice replica = rl_slice_cut(&rest, '\n'), name = rl_slice_cut(&replica, ':');
        int64_t lag = 0;
        if (!rl_slice_starts(name, "slave") || !rl_slice_is(value_among(replica, ',', "state", '='), "online"))
            continue;
        online++;
        answering += !rl_slice_number(value_among(replica, ',', "lag", '='), &lag) || lag < SILENT_AFTER_SECONDS;
    }
    note_replicas(link, rl_info_field(info, "role"), online, answering);
}

static void on_replication(void *owner, rl_answer *answer) {
    rl_survey *survey = owner;
    rl_slice info = rl_reply_text(answer->reply);
    if (rl_info_field(info, "role").size) {
        survey->source = RL_REPLICAS_BY_INFO;
        read_replication(answer->link, info);
    } else if (is_hidden(answer)) {
        ask(answer->link, on_role, "ROLE", "");
    }
    rl_greeting_end_if_answered(answer->link);
}

/* A service that shows its policy and not its limit has a limit. */
static void read_memory(rl_survey *survey, rl_slice info) {
    rl_slice policy = rl_info_field(info, "maxmemory_policy");
    bool evicts = !rl_slice_is(policy, "noeviction") && !rl_slice_is(rl_info_field(info, "maxmemory"), "0");
    survey->policy_hidden = policy.size == 0;
    if (!evicts || !rl_slice_copy(policy, survey->policy, sizeof survey->policy))
        survey->policy[0] = 0;
}

static void on_memory(void *owner, rl_answer *answer) {
    if (rl_reply_is(answer->reply, REDIS_REPLY_STRING) || is_hidden(answer))
        read_memory(owner, rl_reply_text(answer->reply));
    rl_greeting_end_if_answered(answer->link);
}

/* What was hidden is asked for again only by a greeting, since each refusal goes into the ACL log. */
bool rl_survey_ask(rl_link *link) {
    const rl_config *config = link->lane->node->router->config;
    const rl_survey *survey = &link->lane->node->survey;
    bool automatic = config->replicas == RL_AUTO_REPLICAS, sent = true;
    if (link->greeted && rl_now() - link->surveyed_at < FRESH_FOR)
        return true;
    link->surveyed_at = rl_now();
    if (automatic && (!link->greeted || survey->source == RL_REPLICAS_BY_INFO))
        sent = ask(link, on_replication, "INFO", "replication");
    else if (automatic && survey->source == RL_REPLICAS_BY_ROLE)
        sent = ask(link, on_role, "ROLE", "");
    if (sent && !config->allow_eviction && !(link->greeted && survey->policy_hidden))
        sent = ask(link, on_memory, "INFO", "memory");
    return sent;
}

static void on_second_look(void *owner, rl_request *request) {
    rl_node *node = owner;
    if (request->ran)
        read_memory(&node->survey, rl_reply_text(request->reply));
    node->survey.second_looks += request->ran;
    rl_request_drop(&node->survey.second_look);
    rl_router_resume(node->router);
}

static void look_again(rl_node *node, rl_lane_id lane) {
    rl_request *request = node->survey.second_look = rl_request_new(node->router, NULL);
    if (!request)
        return;
    rl_request_word(request, rl_text("INFO"));
    rl_request_word(request, rl_text("memory"));
    request->lane = lane;
    request->pinned = node;
    request->repeatable = request->harmless = true;
    rl_request_submit(request, on_second_look, node);
}

bool rl_survey_permits(rl_node *node, rl_request *request) {
    rl_survey *survey = &node->survey;
    if (!survey->policy[0] || request->takes == RL_NEED_NOT_BE_KEPT ||
        (request->takes == RL_KEPT_FOR_GOOD && rl_slice_starts(rl_text(survey->policy), "volatile-")))
        return true;
    if (!request->refused_from_look)
        request->refused_from_look = survey->second_looks + 1;
    if (survey->second_looks >= request->refused_from_look) {
        rl_error error;
        rl_fail(&error, RL_CONFIG,
                "maxmemory-policy is %s, so Redis may evict this and grant it again: set maxmemory-policy noeviction, "
                "or accept that with allow_eviction = true",
                survey->policy);
        rl_node_blame(node, &error);
        rl_request_fail(request, &error);
    } else if (!survey->second_look) {
        look_again(node, request->lane);
    }
    return false;
}
