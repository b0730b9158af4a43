#include "client/keys.h"

#include "client/inputs.h"

static char *append_tag(char *end, rl_name *name) {
    if (!name->tag_size) {
        rl_digits digits;
        char *tag_end = rl_append(rl_append(name->tag, rl_text(":{")), rl_decimal(&digits, rl_slot_tag(name->slot)));
        name->tag_size = (uint8_t)(rl_append(tag_end, rl_text("}")) - name->tag);
    }
    return rl_append(end, (rl_slice){name->tag, name->tag_size});
}

/* The name comes first, so that an ACL pattern for it covers our keys too. A stray "{" in it would swallow our tag. */
static char *append_own(char *end, rl_slice word, rl_name *name) {
    if (name->braced && name->scattered) {
        end = rl_append(append_tag(rl_append(end, rl_text("redlatch")), name), rl_text(":"));
        return rl_append(rl_append(rl_append(end, name->entry.key), rl_text(":")), word);
    }
    return append_tag(rl_append(rl_append(rl_append(end, name->entry.key), rl_text(":redlatch:")), word), name);
}

/* A "}" inside the braces puts the twin in another slot. A cluster refuses that twin, so it cannot be in use. */
bool rl_has_twin(const rl_inputs *inputs) {
    const rl_name *name = inputs->handle->name;
    rl_slice text = name->entry.key;
    return name->has_twin && !(rl_router_sharded(&name->client->router) && memchr(text.data, '}', text.size - 1));
}

static rl_slice spell(const rl_key *key, rl_name *name, rl_slice id, rl_spelling *space) {
    char *end = space->bytes;
    if (key->form == RL_KEY_NAME)
        end = rl_append(end, name->entry.key);
    else if (key->form == RL_KEY_OWN)
        end = append_own(end, key->before, name);
    else if (key->form == RL_KEY_TAGGED && name->braced)
        end = rl_append(rl_append(end, key->before), name->entry.key);
    else
        end = rl_append(rl_append(rl_append(rl_append(end, key->before), rl_text("{")), name->entry.key), rl_text("}"));
    if (key->has_id)
        end = rl_append(rl_append(end, rl_text(":")), (rl_slice){id.data, id.size - key->id_cut});
    return (rl_slice){space->bytes, (size_t)(rl_append(end, key->after) - space->bytes)};
}

rl_slice rl_key_spell(const rl_key *key, rl_name *name, rl_slice id, rl_spelling *space) {
    if (!key->of_twin)
        return key->form == RL_KEY_NAME ? name->entry.key : spell(key, name, id, space);
    rl_name twin;
    rl_spelling twin_text;
    rl_name_twin(name, &twin, twin_text.bytes);
    return spell(key, &twin, id, space);
}

bool rl_key_matches(const rl_key *key, rl_name *name, rl_slice text) {
    rl_spelling space;
    rl_slice spelled = rl_key_spell(key, name, rl_text(""), &space);
    if (!key->has_id || text.size < spelled.size)
        return rl_slice_equal(spelled, text);
    return memcmp(text.data, spelled.data, spelled.size - key->after.size) == 0 &&
           rl_slice_equal(rl_slice_from(text, text.size - key->after.size), key->after);
}

void rl_key_listen(rl_listener *listener, const rl_key *channel, rl_name *name, rl_slice id, rl_listener_fn heard) {
    rl_spelling space;
    rl_listener_start(listener, &name->client->router, rl_key_spell(channel, name, id, &space), NULL, heard);
}
