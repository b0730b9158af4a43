#include "client/name.h"

#include <stdlib.h>

rl_name *rl_name_find(rl_client *client, rl_slice full_text) {
    rl_map_entry *entry = rl_map_find(&client->names, full_text);
    return entry ? RL_CONTAINER(entry, rl_name, entry) : NULL;
}

static void describe(rl_name *name, rl_slice text) {
    bool has_tag = rl_slot_hashed_part(text).size < text.size;
    name->slot = rl_slot_of(text);
    name->braced = rl_slice_contains(text, "{");
    name->scattered = !has_tag && (name->braced || rl_slice_contains(text, "}"));
    name->has_twin = !name->braced || (text.size > 2 && text.data[text.size - 1] == '}' &&
                                       !rl_slice_contains(rl_slice_from(text, 1), "{"));
}

void rl_name_twin(const rl_name *name, rl_name *twin, char *space) {
    rl_slice text = name->entry.key;
    if (name->braced) {
        text = (rl_slice){text.data + 1, text.size - 2};
    } else {
        space[0] = '{';
        *(char *)mempcpy(space + 1, text.data, text.size) = '}';
        text = (rl_slice){space, text.size + 2};
    }
    *twin = (rl_name){.entry.key = text};
    describe(twin, text);
}

rl_name *rl_name_get(rl_client *client, rl_slice text) {
    size_t prefix_size = client->settings.prefix_size;
    rl_name *name = rl_allocate(sizeof *name + prefix_size + text.size);
    if (!name)
        return NULL;
    memcpy(mempcpy(name->text, client->settings.prefix, prefix_size), text.data, text.size);
    text = (rl_slice){name->text, prefix_size + text.size};
    rl_name *known = rl_name_find(client, text);
    if (known) {
        free(name);
        known->refs++;
        return known;
    }
    name->refs = 1;
    name->client = rl_client_ref(client);
    describe(name, text);
    rl_list_init(&name->holds);
    rl_list_init(&name->shared_holds);
    rl_list_init(&name->wait_queues);
    rl_map_add(&client->names, &name->entry, text);
    return name;
}

void rl_name_unref(rl_name *name) {
    if (--name->refs)
        return;
    rl_map_remove(&name->client->names, &name->entry);
    rl_client_unref(name->client);
    rl_buffer_free(&name->spelled);
    free(name);
}
