#include "protocol/verdict.h"

#include "base/list.h"
#include "protocol/script.h"
#include "protocol/slot.h"

static const struct {
    const char *word;
    const char *wrapped; /* if a script can meet it half-way: as Redis 6.2 buries it in the script's error */
    const char *wording;
    rl_ruling ruling;
} states[] = {
    {"NOSCRIPT", NULL, "No matching script.", RL_RULING_NO_SCRIPT},
    {"LOADING", NULL, "is loading the dataset in memory", RL_RULING_PASSING},
    {"BUSY", NULL, "is busy running a script. You can only call", RL_RULING_PASSING},
    {"OOM", " -OOM ", "command not allowed when used memory", RL_RULING_PASSING},
    {"MISCONF", " -MISCONF ", "is configured to save RDB snapshots", RL_RULING_PASSING},
    {"NOREPLICAS", " -NOREPLICAS ", "Not enough good replicas", RL_RULING_PASSING},
    {"TRYAGAIN", NULL, "Multiple keys request during rehashing", RL_RULING_PASSING},
    {"READONLY", " -READONLY ", "against a read only replica", RL_RULING_WRONG_NODE},
    {"MASTERDOWN", NULL, "Link with MASTER is down", RL_RULING_WRONG_NODE},
    {"CLUSTERDOWN", NULL, "The cluster is down", RL_RULING_PASSING},
};

/* Redis 6.2 puts the script's name before an error of one of its commands. */
static bool is_buried(rl_slice error) {
    return rl_slice_starts(error, "ERR Error running script") || rl_slice_starts(error, "@user_script");
}

static bool is_denial_in_script(rl_slice error) {
    return rl_slice_starts(error, "ERR The user executing the script") ||
           rl_slice_starts(error, "ERR ACL failure in script") ||
           (is_buried(error) && rl_slice_contains(error, ": The user executing the script can't"));
}

/* A proxy may put ERR before the word. */
static rl_spread spread_of(rl_slice error) {
    rl_slice rest = rl_slice_from(error, rl_slice_starts(error, "ERR ") ? 4 : 0), word = rl_slice_cut(&rest, ' ');
    if (rl_slice_is(word, "CROSSSLOT"))
        return RL_SPREAD_SLOTS;
    return rl_slice_is(word, "TRYAGAIN") ? RL_SPREAD_MIGRATING : RL_SPREAD_NONE;
}

static rl_slice without_mark(rl_slice error) {
    size_t size = strlen(RL_RETURNED_ERROR);
    bool marked = error.size >= size && rl_slice_is(rl_slice_from(error, error.size - size), RL_RETURNED_ERROR);
    return (rl_slice){error.data, error.size - (marked ? size : 0)};
}

/* "<slot> <host>:<port>", where an empty host means the one that answered. */
static bool parse_redirect(rl_verdict *verdict, rl_slice rest, const rl_endpoint *origin) {
    int64_t slot, port;
    if (!rl_slice_number(rl_slice_cut(&rest, ' '), &slot) || slot >= RL_SLOTS)
        return false;
    const char *colon = rest.size ? memrchr(rest.data, ':', rest.size) : NULL;
    if (!colon)
        return false;
    rl_slice host = {rest.data, (size_t)(colon - rest.data)};
    verdict->slot = (int)slot;
    return rl_slice_number(rl_slice_from(rest, host.size + 1), &port) &&
           rl_endpoint_set(&verdict->target, host.size ? host : rl_text(origin->host), port);
}

rl_verdict rl_verdict_of(rl_slice error, bool foreign, const rl_endpoint *origin) {
    rl_verdict verdict = {.text = foreign ? without_mark(error) : error, .ruling = RL_RULING_FINAL, .code = RL_REDIS};
    rl_slice rest = error, word = rl_slice_cut(&rest, ' ');
    bool ran = foreign && (rl_slice_contains(error, "@user_script") || rl_slice_contains(error, "@user_function"));
    for (size_t at = 0; at < RL_COUNT(states); at++) {
        bool named = rl_slice_is(word, states[at].word) ||
                     (states[at].wrapped && is_buried(error) && rl_slice_contains(error, states[at].wrapped));
        if (named && (!foreign || rl_slice_contains(error, states[at].wording)) && (!ran || states[at].wrapped)) {
            verdict.ruling = states[at].ruling;
            verdict.may_have_run = foreign && states[at].wrapped;
        }
    }
    if (is_denial_in_script(error))
        verdict.code = RL_AUTH;
    if (ran)
        return verdict;
    verdict.spread = spread_of(error);
    if (rl_slice_is(word, "NOAUTH") || rl_slice_is(word, "WRONGPASS") || rl_slice_is(word, "NOPERM"))
        verdict.code = RL_AUTH;
    else if (rl_slice_is(word, "CROSSSLOT") || rl_slice_is(word, "DENIED"))
        verdict.code = RL_CONFIG;
    else if (rl_slice_is(word, "MOVED") && parse_redirect(&verdict, rest, origin))
        verdict.ruling = RL_RULING_MOVED;
    else if (rl_slice_is(word, "ASK") && parse_redirect(&verdict, rest, origin))
        verdict.ruling = RL_RULING_ASK;
    else if (!foreign && rl_slice_starts(error, "ERR max number of clients"))
        verdict.ruling = RL_RULING_PASSING;
    else if (!foreign && rl_slice_is(word, "REDLATCH_AGAIN"))
        verdict.ruling = RL_RULING_AGAIN;
    else if (!foreign && rl_slice_is(word, "REDLATCH_LATE") && rl_slice_number(rest, &verdict.clock_ms) &&
             verdict.clock_ms <= RL_MAX_CLOCK_MS)
        verdict.ruling = RL_RULING_LATE;
    return verdict;
}
