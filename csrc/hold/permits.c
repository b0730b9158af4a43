#include "hold/permits.h"

#include "hold/release.h"
#include "hold/withdraw.h"

void rl_permit_spell(const rl_lease *lease, uint32_t index, char text[2 * RL_PERMIT_SIZE]) {
    char permit[RL_PERMIT_SIZE] = {[RL_PERMIT_ID_SIZE] = (char)(index >> 8), (char)index};
    memcpy(permit, lease->permit_id->bytes, RL_PERMIT_ID_SIZE);
    rl_hex_encode((rl_slice){permit, sizeof permit}, text);
}

void rl_permit_parse(rl_slice text, char permit[RL_PERMIT_SIZE]) {
    bool valid = text.size == (size_t)2 * RL_PERMIT_SIZE;
    for (size_t at = 0; valid && at < RL_PERMIT_SIZE; at++) {
        int high = rl_hex_value(text.data[2 * at]), low = rl_hex_value(text.data[2 * at + 1]);
        valid = high >= 0 && low >= 0;
        permit[at] = (char)(high * 16 + low);
    }
    if (!valid)
        memset(permit, 0, RL_PERMIT_SIZE);
}

static unsigned index_of(rl_slice permit) {
    const unsigned char *index = (const unsigned char *)permit.data + RL_PERMIT_ID_SIZE;
    return index[0] * 256U + index[1];
}

/* False if it was marked already, as when a release of unknown fate is repeated. */
static bool mark_returned(rl_lease *lease, unsigned index) {
    unsigned char *marks = (unsigned char *)&lease->permit_id[1] + index / 8, bit = (unsigned char)(1U << index % 8);
    bool first = !(*marks & bit);
    *marks |= bit;
    return first;
}

static rl_lease *lease_of(const rl_handle *semaphore, rl_slice permit) {
    rl_map_entry *entry =
        rl_map_find(&rl_handle_client(semaphore)->permits, (rl_slice){permit.data, RL_PERMIT_ID_SIZE});
    rl_lease *lease = entry ? RL_CONTAINER(entry, rl_lease, permit_id) : NULL;
    return lease && lease->handle->name == semaphore->name && index_of(permit) < lease->count ? lease : NULL;
}

bool rl_permit_is_whole_hold(const rl_handle *semaphore, rl_slice permit) {
    const rl_lease *lease = lease_of(semaphore, permit);
    return lease && lease->count == 1;
}

void rl_permits_returned(const rl_handle *semaphore, rl_slice permits) {
    for (; permits.size; permits = rl_slice_from(permits, RL_PERMIT_SIZE)) {
        rl_lease *lease = lease_of(semaphore, permits);
        if (!lease || !mark_returned(lease, index_of(permits)) || ++lease->returned < lease->count)
            continue;
        rl_withdraw_presence(lease);
        for (rl_lease_ref(lease); !rl_list_empty(&lease->holds);)
            rl_release_nothing(RL_CONTAINER(lease->holds.next, rl_hold, in_lease));
        rl_lease_unref(lease);
    }
}
