#include "protocol/script.h"

#include "base/list.h"

#include <stdlib.h>

static rl_script *join(const rl_slice *parts, size_t count, bool foreign) {
    size_t size = 0;
    for (size_t at = 0; at < count; at++)
        size += parts[at].size;
    rl_script *script = malloc(sizeof *script + size);
    if (!script)
        return NULL;
    char *end = (char *)(script + 1);
    *script = (rl_script){.source = {end, size}, .refs = 1, .foreign = foreign};
    for (size_t at = 0; at < count; at++)
        end = mempcpy(end, parts[at].data, parts[at].size);
    return script;
}

rl_script *rl_script_new(rl_slice prelude, rl_slice source) {
    rl_slice parts[] = {prelude, rl_text(" "), source};
    return join(parts, RL_COUNT(parts), false);
}

rl_script *rl_script_foreign(rl_slice prelude, rl_slice source) {
    rl_slice flags = {source.data, 0};
    if (rl_slice_starts(source, "#!")) {
        const char *line_end = memchr(source.data, '\n', source.size);
        flags.size = line_end ? (size_t)(line_end + 1 - source.data) : source.size;
    }
    rl_slice parts[] = {
        flags,
        prelude,
        rl_text(" local redlatch_reply = (function(...) "),
        rl_slice_from(source, flags.size),
        rl_text("\nend)() local text = type(redlatch_reply) == 'table' and rawget(redlatch_reply, 'err') "
                "if type(text) == 'string' then return { err = text .. '" RL_RETURNED_ERROR "' } end "
                "return redlatch_reply"),
    };
    return join(parts, RL_COUNT(parts), true);
}

rl_script *rl_script_ref(rl_script *script) {
    if (script && script->refs)
        script->refs++;
    return script;
}

void rl_script_unref(rl_script *script) {
    if (script && script->refs && --script->refs == 0)
        free(script);
}

rl_slice rl_script_digest(rl_script *script) {
    if (!script->digest[0]) {
        unsigned char digest[RL_SHA1_SIZE];
        rl_sha1(script->source, digest);
        rl_hex_encode((rl_slice){(const char *)digest, sizeof digest}, script->digest);
    }
    return (rl_slice){script->digest, sizeof script->digest};
}
