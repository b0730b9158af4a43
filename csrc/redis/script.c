#include "redis/script.h"

#include <stdlib.h>

rl_script *rl_script_new(rl_slice prelude, rl_slice source) {
    rl_script *script = malloc(sizeof *script + prelude.size + source.size);
    if (!script)
        return NULL;
    char *text = (char *)(script + 1);
    for (size_t at = 0; at < prelude.size; at++)
        text[at] = (char)(prelude.data[at] == '\n' ? ' ' : prelude.data[at]);
    memcpy(text + prelude.size, source.data, source.size);
    *script = (rl_script){.source = {text, prelude.size + source.size}, .refs = 1, .foreign = true};
    return script;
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
