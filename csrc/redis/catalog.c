#include "redis/catalog.h"

static bool listed(rl_slice word, const char *list) {
    char entry[24];
    for (rl_slice rest = rl_text(list); rest.size;) {
        rl_slice candidate = rl_slice_cut(&rest, ' ');
        if (candidate.size == word.size && rl_slice_copy(candidate, entry, sizeof entry) &&
            rl_slice_is_nocase(word, entry))
            return true;
    }
    return false;
}

static size_t position(const rl_slice *words, size_t count, const char *word) {
    size_t at = 1;
    while (at < count && !rl_slice_is_nocase(words[at], word))
        at++;
    return at;
}

/* No command in the lists below has three letters, which spares GET, SET and DEL the search. */
static bool may_be_special(rl_slice command) {
    return command.size != 3;
}

const char *rl_catalog_objection(const rl_slice *words, size_t count) {
    rl_slice command = words[0], second = count > 1 ? words[1] : rl_text("");
    if (!may_be_special(command))
        return NULL;
    bool reads_streams = listed(command, "XREAD XREADGROUP");
    if (listed(command, "BLPOP BRPOP BRPOPLPUSH BLMOVE BLMPOP BZPOPMIN BZPOPMAX BZMPOP WAIT WAITAOF") ||
        (reads_streams && position(words, count, "BLOCK") < position(words, count, "STREAMS")))
        return "it would block a connection that other calls share";
    if (listed(command, "MULTI EXEC DISCARD WATCH UNWATCH"))
        return "a transaction would change a connection that other calls share; use a script";
    if (listed(command, "SUBSCRIBE PSUBSCRIBE SSUBSCRIBE UNSUBSCRIBE PUNSUBSCRIBE SUNSUBSCRIBE MONITOR SYNC PSYNC "
                        "REPLCONF"))
        return "it would change a connection that other calls share into a stream of messages";
    if (listed(command, "SELECT AUTH"))
        return "it would change a connection that other calls share; use the db, username and password options";
    if (listed(command, "HELLO RESET QUIT READONLY READWRITE ASKING") ||
        (listed(command, "CLIENT") && listed(second, "REPLY TRACKING CACHING SETNAME SETINFO NO-EVICT NO-TOUCH")) ||
        (listed(command, "SCRIPT") && listed(second, "DEBUG")))
        return "it would change the state of a connection that other calls share";
    return NULL;
}

bool rl_catalog_spans_nodes(const rl_slice *words, size_t count) {
    rl_slice command = words[0], second = count > 1 ? words[1] : rl_text("");
    if (rl_slice_is_nocase(command, "ACL"))
        return listed(second, "SETUSER DELUSER LOAD SAVE");
    return may_be_special(command) &&
           (listed(command, "SCAN KEYS DBSIZE RANDOMKEY FLUSHALL FLUSHDB PUBSUB SAVE BGSAVE BGREWRITEAOF") ||
            (listed(command, "SCRIPT FUNCTION") && listed(second, "LOAD EXISTS FLUSH DELETE RESTORE KILL")) ||
            (listed(command, "CONFIG") && listed(second, "SET REWRITE RESETSTAT")) ||
            (listed(command, "CLIENT") && listed(second, "LIST KILL PAUSE UNPAUSE")));
}

bool rl_catalog_runs_code(rl_slice command) {
    return listed(command, "EVAL EVALSHA EVAL_RO EVALSHA_RO FCALL FCALL_RO");
}

bool rl_catalog_only_reads(rl_slice command) {
    return listed(command, "EXISTS TYPE TTL PTTL EXPIRETIME PEXPIRETIME OBJECT MEMORY DUMP TOUCH GET MGET GETRANGE "
                           "STRLEN HGET HMGET HGETALL HKEYS HVALS HLEN HEXISTS HSTRLEN HSCAN HRANDFIELD LLEN LINDEX "
                           "LRANGE LPOS ZCARD ZCOUNT ZSCORE ZMSCORE ZRANK ZREVRANK ZRANGE ZREVRANGE ZRANGEBYSCORE "
                           "ZREVRANGEBYSCORE ZSCAN");
}
