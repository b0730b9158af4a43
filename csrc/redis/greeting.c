#include "redis/greeting.h"

#include "redis/replicas.h"
#include "redis/survey.h"

/* After this many hang-ups in a row, the greeting finds out which command causes them. After the second number, it
 * knows. */
#define SUSPICIOUS_HANG_UPS 2
#define CERTAIN_HANG_UPS 5

static const rl_config *config_of(const rl_link *link) {
    return link->lane->node->router->config;
}

static void refuse(rl_link *link, rl_code code, bool passing, const char *message) {
    rl_error error;
    rl_fail(&error, code, "%s", message);
    error.passing = passing;
    rl_link_close(link, &error);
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

static const char *explain_denial(rl_slice reply) {
    if (rl_slice_starts(reply, "WRONGPASS") || rl_slice_contains(reply, "invalid password") ||
        rl_slice_contains(reply, "invalid username"))
        return "WRONGPASS: the username or password is wrong, or the user is disabled";
    if (rl_slice_contains(reply, "unknown command") || rl_slice_contains(reply, "without any password") ||
        rl_slice_contains(reply, "no password is set"))
        return "a password was given, but the server takes none";
    if (rl_slice_contains(reply, "wrong number of arguments"))
        return "a username was given, but the server takes only a password";
    return "the server refused the username or password";
}

static const rl_credentials *credentials_of(const rl_link *link) {
    return link->lane->node->sentinel ? &config_of(link)->sentinel_credentials : &config_of(link)->credentials;
}

/* What a file or a variable tends to add. */
static const char *blemish_of(rl_slice text) {
    if (text.size && rl_is_one_of(text.data[text.size - 1], "\r\n"))
        return "ends in a newline, as one read from a file does";
    if (rl_slice_trim(text).size < text.size)
        return "begins or ends with white space";
    if (rl_slice_starts(text, "\xef\xbb\xbf"))
        return "begins with a byte order mark";
    bool quoted = text.size > 1 && rl_is_one_of(text.data[0], "\"'") && text.data[text.size - 1] == text.data[0];
    return quoted ? "has quotes around it" : NULL;
}

/* Quotes nothing of the reply: a server without AUTH echoes the arguments. */
static void on_auth(void *owner, rl_answer *answer) {
    (void)owner;
    if (usable(answer) || rl_link_closed(answer->link))
        return;
    const rl_credentials *given = credentials_of(answer->link);
    const char *of_password = blemish_of((rl_slice){given->password, given->password_size}),
               *blemish = of_password ? of_password : blemish_of((rl_slice){given->username, given->username_size});
    rl_error error;
    rl_fail(&error, RL_AUTH, "%s", explain_denial(rl_reply_text(answer->reply)));
    if (blemish)
        rl_fail(&error, RL_AUTH, "%s (the %s %s)", error.message, of_password ? "password" : "username", blemish);
    rl_link_close(answer->link, &error);
}

/* A server given by name is used as a replica only once each of the name's addresses has had a try. */
static void check_role(rl_link *link, rl_slice role) {
    rl_lane *lane = link->lane;
    if (role.size == 0 || lane->node->sentinel)
        return;
    link->role_known = true;
    if (rl_slice_is(role, "master"))
        return;
    if (config_of(link)->topology == RL_SENTINEL)
        refuse(link, RL_UNAVAILABLE, true, "the sentinels name it as the primary, but its role is replica");
    else if (config_of(link)->topology == RL_STANDALONE && ++lane->replicas_met < lane->node->addresses.count)
        refuse(link, RL_UNAVAILABLE, true, "this address of the name is a replica");
}

void rl_greeting_end_if_answered(rl_link *link) {
    if (!rl_link_closed(link) && !link->greeted && link->count == 0)
        rl_lane_admit(link);
}

static void refuse_garnet(rl_link *link) {
    refuse(link, RL_CONFIG, false,
           "this is Garnet, which cannot keep a lock: by default its scripts are not atomic, and a client cannot ask "
           "whether they are");
}

static void refuse_32_bits(rl_link *link) {
    refuse(link, RL_CONFIG, false,
           "this is a 32-bit build of Redis, whose scripts overflow on a time in milliseconds, so it cannot keep a "
           "lock: use a 64-bit build");
}

static void on_large_number(void *owner, rl_answer *answer) {
    (void)owner;
    if (rl_reply_is(answer->reply, REDIS_REPLY_STRING) && !rl_slice_is(rl_reply_text(answer->reply), "4294967296"))
        refuse_32_bits(answer->link);
    rl_greeting_end_if_answered(answer->link);
}

static void on_server_info(void *owner, rl_answer *answer) {
    (void)owner;
    rl_link *link = answer->link;
    rl_slice info = usable(answer) ? rl_reply_text(answer->reply) : rl_text(""),
             bits = rl_info_field(info, "arch_bits");
    if (!rl_slice_copy(rl_info_field(info, "run_id"), link->run_id, sizeof link->run_id))
        link->run_id[0] = 0;
    if (rl_info_field(info, "garnet_version").size)
        refuse_garnet(link);
    else if (rl_info_field(info, "kvrocks_version").size)
        refuse(link, RL_CONFIG, false,
               "this is Kvrocks, which cannot keep a lock: a crash can keep half of a script, a released lock still "
               "looks held, and a refused write looks done");
    else if (rl_slice_is(bits, "32"))
        refuse_32_bits(link);
    else if (!bits.size && !link->lane->node->reached)
        ask(link, on_large_number, "EVAL", (rl_slice[]){rl_text("return string.format('%d', 2^32)"), rl_text("0")}, 2);
}

static void on_sentinel_id(void *owner, rl_answer *answer) {
    (void)owner;
    if (!usable(answer) || !rl_slice_copy(rl_reply_text(answer->reply), answer->link->run_id, RL_RUN_ID_SIZE))
        answer->link->run_id[0] = 0;
}

/* So that nothing is written which could never be confirmed. */
static void on_trial_wait(void *owner, rl_answer *answer) {
    (void)owner;
    rl_error error;
    if (rl_replicas_wait_refused(answer, &error))
        rl_link_close(answer->link, &error);
}

static void on_hello(void *owner, rl_answer *answer) {
    (void)owner;
    if (!usable(answer))
        return;
    rl_link *link = answer->link;
    rl_slice mode = rl_reply_text(rl_reply_field(answer->reply, "mode"));
    bool wants_sentinel = link->lane->node->sentinel, wants_cluster = config_of(link)->topology == RL_CLUSTER;
    rl_slice version = rl_reply_text(rl_reply_field(answer->reply, "version"));
    link->wait.covers_all_links = rl_slice_starts(version, "6.") || rl_slice_starts(version, "7.0.");
    if (rl_reply_field(answer->reply, "garnet_version"))
        refuse_garnet(link);
    else if (rl_slice_is(mode, "cluster") && !wants_cluster)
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
    rl_greeting_end_if_answered(answer->link);
}

static bool authenticate(rl_link *link, const rl_credentials *credentials) {
    rl_slice words[] = {{credentials->username, credentials->username_size},
                        {credentials->password, credentials->password_size}};
    if (words[0].size)
        return ask(link, on_auth, "AUTH", words, 2);
    return words[1].size == 0 || ask(link, on_auth, "AUTH", &words[1], 1);
}

static bool ask_server(rl_link *link) {
    const rl_config *config = config_of(link);
    rl_lane_id lane = link->lane->id;
    rl_digits space;
    rl_slice db = rl_decimal(&space, config->db), section = rl_text("server"), none[] = {rl_text("0"), rl_text("1")};
    bool confirms = lane == RL_LANE_REPLICATED || lane == RL_LANE_REPLICATED_UPKEEP,
         subscribes = lane == RL_LANE_MESSAGES || lane == RL_LANE_PRESENCE;
    return (config->topology != RL_SENTINEL || ask(link, on_role, "ROLE", NULL, 0)) &&
           (!config->db || ask(link, on_select, "SELECT", &db, 1)) && ask(link, on_server_info, "INFO", &section, 1) &&
           (subscribes || rl_survey_ask(link)) && (!confirms || ask(link, on_trial_wait, "WAIT", none, 2)) &&
           ask(link, on_last, "TIME", NULL, 0);
}

static bool ask_questions(rl_link *link) {
    rl_slice protocol = rl_text("2"), id = rl_text("MYID"),
             name[] = {rl_text("SETNAME"), rl_text(config_of(link)->name)};
    if (!ask(link, on_hello, "HELLO", &protocol, 1) || (name[1].size && !ask(link, rl_link_ignore, "CLIENT", name, 2)))
        return false;
    if (link->lane->node->sentinel)
        return ask(link, on_sentinel_id, "SENTINEL", &id, 1) && ask(link, on_last, "PING", NULL, 0);
    return ask_server(link);
}

static void on_first_ping(void *owner, rl_answer *answer) {
    (void)owner;
    answer->link->pinged = usable(answer);
    if (!rl_link_closed(answer->link) && !ask_questions(answer->link))
        refuse(answer->link, RL_OVERLOADED, false, "out of memory");
}

bool rl_greeting_send(rl_link *link, rl_error *error) {
    const rl_lane *lane = link->lane;
    return (authenticate(link, credentials_of(link)) &&
            (lane->hang_ups >= SUSPICIOUS_HANG_UPS ? ask(link, on_first_ping, "PING", NULL, 0)
                                                   : ask_questions(link))) ||
           rl_fail_memory(error);
}

void rl_greeting_explain(const rl_link *link, rl_error *error) {
    rl_lane *lane = link->lane;
    const rl_node *node = lane->node;
    const rl_error *tls_files = &node->router->tls.trouble;
    bool open = link->stream.state == RL_STREAM_OPEN;
    bool hung_up = open && error->code == RL_UNAVAILABLE && strstr(error->message, "the connection");
    bool garbled = open && error->code == RL_REDIS && rl_slice_starts(rl_text(error->message), "malformed");
    lane->hang_ups = hung_up ? lane->hang_ups + 1 : 0;
    lane->hang_ups_after_ping = hung_up && link->pinged ? lane->hang_ups_after_ping + 1 : 0;

    if (lane->hang_ups_after_ping >= CERTAIN_HANG_UPS && !node->reached)
        rl_fail(error, RL_CONFIG,
                "it answers PING but hangs up on HELLO or TIME, as twemproxy does; such a proxy may move a key to "
                "another server, so it cannot keep a lock: connect to Redis itself");
    else if (!config_of(link)->tls && ((hung_up && !link->heard_at) || garbled))
        rl_fail_passing(error, error->code, "%s (if this port expects TLS, use rediss://)", error->message);
    else if (error->code == RL_AUTH && node->reached && !strstr(error->message, "WAIT"))
        rl_fail(error, RL_AUTH, "%s (it let this client in before: give new credentials to client:configure)",
                error->message);
    else if (error->passing && !open && node->announced && !node->reached)
        rl_fail_passing(error, error->code, "%s (if the servers announce addresses from behind NAT, use address_map)",
                        error->message);
    else if (error->code == RL_TLS && tls_files->code)
        rl_fail(error, RL_TLS, "%s (the TLS files as last read were used: %s)", error->message, tls_files->message);
}
