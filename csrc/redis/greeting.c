#include "redis/greeting.h"

#include "redis/router.h"
#include "redis/verdict.h"

static const rl_config *config_of(const rl_link *link) {
    return link->lane->node->router->config;
}

static void refuse(rl_link *link, rl_code code, bool passing, const char *message) {
    rl_error error;
    rl_fail(&error, code, "%s", message);
    error.passing = passing;
    rl_link_close(link, &error);
}

/* True if the reply is there to be read. An error that dooms every command closes the link; others are passed over. */
static bool usable(rl_answer *answer) {
    if (!rl_reply_is(answer->reply, REDIS_REPLY_ERROR))
        return answer->reply != NULL;
    rl_slice text = rl_reply_text(answer->reply);
    rl_verdict verdict = rl_verdict_of(text, false, &answer->link->lane->node->endpoint);
    if (rl_slice_starts(text, "NOAUTH"))
        refuse(answer->link, RL_AUTH, false, "NOAUTH: the server needs a password");
    else if (verdict.ruling == RL_RULING_PASSING || rl_slice_starts(text, "DENIED"))
        refuse(answer->link, verdict.code, verdict.ruling == RL_RULING_PASSING, text.data);
    return false;
}

/* Quotes nothing of the reply: a server without AUTH echoes the arguments. */
static void on_auth(void *owner, rl_answer *answer) {
    (void)owner;
    if (usable(answer) || rl_link_closed(answer->link))
        return;
    refuse(answer->link, RL_AUTH, false,
           rl_slice_starts(rl_reply_text(answer->reply), "WRONGPASS")
               ? "WRONGPASS: the username or password is wrong, or the user is disabled"
               : "a password was given, but the server takes none");
}

static void check_role(rl_link *link, rl_slice role) {
    if (role.size == 0 || link->lane->node->sentinel || config_of(link)->topology != RL_SENTINEL)
        return;
    link->role_known = true;
    if (!rl_slice_is(role, "master"))
        refuse(link, RL_UNAVAILABLE, true, "the sentinels name it as the primary, but its role is replica");
}

static void on_hello(void *owner, rl_answer *answer) {
    (void)owner;
    if (!usable(answer))
        return;
    rl_link *link = answer->link;
    rl_slice mode = rl_reply_text(rl_reply_field(answer->reply, "mode"));
    bool wants_sentinel = link->lane->node->sentinel, wants_cluster = config_of(link)->topology == RL_CLUSTER;
    if (rl_slice_is(mode, "cluster") && !wants_cluster)
        refuse(link, RL_CONFIG, false, "this is a cluster node: give it as cluster = { \"host:port\" }");
    else if (rl_slice_is(mode, "sentinel") && !wants_sentinel)
        refuse(link, RL_CONFIG, false,
               "this is a sentinel: give it as sentinel = { master = \"name\", \"host:port\" }");
    else if (rl_slice_is(mode, "standalone") && (wants_cluster || wants_sentinel))
        refuse(link, RL_CONFIG, false, "this is a plain server, not a cluster node or a sentinel: give it as url");
    else
        check_role(link, rl_reply_text(rl_reply_field(answer->reply, "role")));
}

static void on_role(void *owner, rl_answer *answer) {
    (void)owner;
    if (usable(answer))
        check_role(answer->link, rl_reply_text(rl_reply_at(answer->reply, 0)));
    if (!answer->link->role_known)
        refuse(answer->link, RL_CONFIG, false, "its role cannot be checked: allow HELLO or ROLE");
}

static void on_select(void *owner, rl_answer *answer) {
    (void)owner;
    if (usable(answer) || rl_link_closed(answer->link))
        return;
    rl_error error;
    rl_slice text = rl_reply_text(answer->reply);
    rl_fail(&error, rl_slice_starts(text, "NOPERM") ? RL_AUTH : RL_CONFIG, "cannot select db %d: %s",
            config_of(answer->link)->db, text.data);
    rl_link_close(answer->link, &error);
}

bool rl_greeting_parse_time(const redisReply *reply, rl_time *time) {
    int64_t seconds, microseconds;
    if (!rl_reply_number(rl_reply_at(reply, 0), &seconds) || !rl_reply_number(rl_reply_at(reply, 1), &microseconds) ||
        seconds < 0 || seconds > RL_MAX_CLOCK_MS / 1000 || microseconds < 0 || microseconds >= RL_SECOND)
        return false;
    *time = seconds * RL_SECOND + microseconds;
    return true;
}

/* Where TIME is refused the local wall clock stands in, and the first script to find it wrong corrects it. */
static void on_last(void *owner, rl_answer *answer) {
    (void)owner;
    rl_time time;
    if (usable(answer) && rl_greeting_parse_time(answer->reply, &time))
        rl_node_set_clock(answer->link->lane->node, time);
    if (!rl_link_closed(answer->link))
        rl_lane_admit(answer->link);
}

static bool ask(rl_link *link, rl_answer_fn answered, const char *command, const rl_slice *arguments, size_t count) {
    rl_buffer *output = rl_link_expect(link, answered, NULL);
    if (!output)
        return false;
    rl_slice words[3] = {rl_text(command)};
    for (size_t at = 0; at < count; at++)
        words[at + 1] = arguments[at];
    rl_resp_command(output, words, count + 1);
    return true;
}

static bool authenticate(rl_link *link, const rl_credentials *credentials) {
    rl_slice words[] = {{credentials->username, credentials->username_size},
                        {credentials->password, credentials->password_size}};
    if (words[0].size)
        return ask(link, on_auth, "AUTH", words, 2);
    return words[1].size == 0 || ask(link, on_auth, "AUTH", &words[1], 1);
}

bool rl_greeting_send(rl_link *link, rl_error *error) {
    const rl_config *config = config_of(link);
    bool sentinel = link->lane->node->sentinel;
    rl_digits space;
    rl_slice protocol = rl_text("2"), db = rl_decimal(&space, config->db);
    bool sent = authenticate(link, sentinel ? &config->sentinel_credentials : &config->credentials) &&
                ask(link, on_hello, "HELLO", &protocol, 1);
    if (sent && !sentinel && config->topology == RL_SENTINEL)
        sent = ask(link, on_role, "ROLE", NULL, 0);
    if (sent && !sentinel && config->db)
        sent = ask(link, on_select, "SELECT", &db, 1);
    return (sent && ask(link, on_last, sentinel ? "PING" : "TIME", NULL, 0)) || rl_fail_memory(error);
}

void rl_greeting_add_hint(const rl_link *link, rl_error *error) {
    bool hung_up = error->code == RL_UNAVAILABLE && !link->heard_at && strstr(error->message, "the connection");
    bool garbled = error->code == RL_REDIS && rl_slice_starts(rl_text(error->message), "malformed");
    if (!config_of(link)->tls && link->stream.state == RL_STREAM_OPEN && (hung_up || garbled))
        rl_fail_passing(error, error->code, "%s (if this port expects TLS, use rediss://)", error->message);
}
