#include "protocol/slot.h"

/* CRC-16/XMODEM, a byte at a time. */
static int hash(rl_slice bytes) {
    uint16_t crc = 0;
    for (size_t at = 0; at < bytes.size; at++) {
        unsigned mixed = (crc >> 8) ^ (unsigned char)bytes.data[at];
        mixed ^= mixed >> 4;
        crc = (uint16_t)((unsigned)crc << 8 ^ mixed << 12 ^ mixed << 5 ^ mixed);
    }
    return crc % RL_SLOTS;
}

rl_slice rl_slot_hashed_part(rl_slice key) {
    rl_slice rest = key;
    rl_slice_cut(&rest, '{');
    if (!rl_slice_contains(rest, "}"))
        return key;
    rl_slice tag = rl_slice_cut(&rest, '}');
    return tag.size ? tag : key;
}

int rl_slot_of(rl_slice key) {
    return hash(rl_slot_hashed_part(key));
}

/* Numbers are tried only as far as has been needed, since finding every tag takes several milliseconds. */
uint32_t rl_slot_tag(int slot) {
    static uint32_t tags_plus_one[RL_SLOTS], tried;
    rl_digits space;
    while (!tags_plus_one[slot]) {
        uint32_t *tag = &tags_plus_one[hash(rl_decimal(&space, tried++))];
        *tag = *tag ? *tag : tried;
    }
    return tags_plus_one[slot] - 1;
}
