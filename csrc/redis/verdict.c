#include "redis/verdict.h"

#include "base/list.h"
#include "redis/slot.h"

static const struct {
    const char *word;
    const char *wrapped; /* if a script can meet it half-way: as Redis 6.2 buries it in the script's error */
    const char *wording;
    rl_ruling ruling;
} states[] = {
    {"NOSCRIPT", NULL, "No matching script", RL_RULING_NO_SCRIPT},
    {"LOADING", NULL, "is loading the dataset", RL_RULING_PASSING},
    {"BUSY", NULL, "is busy running", RL_RULING_PASSING},
    {"OOM", " -OOM ", "command not allowed when used memory", RL_RULING_PASSING},
    {"MISCONF", " -MISCONF ", "is configured to save RDB snapshots", RL_RULING_PASSING},
    {"NOREPLICAS", " -NOREPLICAS ", "Not enough good replicas", RL_RULING_PASSING},
    {"TRYAGAIN", NULL, "Multiple keys request during rehashing", RL_RULING_PASSING},
    {"READONLY", " -READONLY ", "against a read only replica", RL_RULING_WRONG_NODE},
    {"MASTERDOWN", NULL, "Link with MASTER is down", RL_RULING_WRONG_NODE},
    {"CLUSTERDOWN", NULL, "The cluster is down", RL_RULING_PASSING},
};

static bool is_denial(rl_slice word, rl_slice error) {
    return rl_slice_is(word, "NOAUTH") || rl_slice_is(word, "WRONGPASS") || rl_slice_is(word, "NOPERM") ||
           rl_slice_contains(error, "The user executing the script") ||
           rl_slice_contains(error, "ACL failure in script");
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
    rl_verdict verdict = {.ruling = RL_RULING_FINAL, .code = RL_REDIS};
    rl_slice rest = error, word = rl_slice_cut(&rest, ' ');
    for (size_t at = 0; at < RL_COUNT(states); at++) {
        bool named = rl_slice_is(word, states[at].word) ||
                     (states[at].wrapped && rl_slice_starts(error, "ERR Error running script") &&
                      rl_slice_contains(error, states[at].wrapped));
        if (named && (!foreign || rl_slice_contains(error, states[at].wording))) {
            verdict.ruling = states[at].ruling;
            verdict.may_have_run = foreign && states[at].wrapped;
        }
    }
    if (is_denial(word, error))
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
