#include "base/sha1.h"

#define BLOCK 64

static uint32_t rotate(uint32_t word, unsigned bits) {
    return word << bits | word >> (32 - bits);
}

static uint32_t mix(size_t round, uint32_t b, uint32_t c, uint32_t d) {
    switch (round / 20) {
    case 0:
        return ((b & c) | (~b & d)) + 0x5a827999;
    case 1:
        return (b ^ c ^ d) + 0x6ed9eba1;
    case 2:
        return ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc;
    default:
        return (b ^ c ^ d) + 0xca62c1d6;
    }
}

static void absorb(uint32_t state[5], const unsigned char *block) {
    uint32_t words[80], work[5];
    for (size_t at = 0; at < 16; at++, block += 4)
        words[at] = (uint32_t)block[0] << 24 | (uint32_t)block[1] << 16 | (uint32_t)block[2] << 8 | block[3];
    for (size_t at = 16; at < 80; at++)
        words[at] = rotate(words[at - 3] ^ words[at - 8] ^ words[at - 14] ^ words[at - 16], 1);
    memcpy(work, state, sizeof work);
    for (size_t round = 0; round < 80; round++) {
        uint32_t next = rotate(work[0], 5) + mix(round, work[1], work[2], work[3]) + work[4] + words[round];
        work[4] = work[3];
        work[3] = work[2];
        work[2] = rotate(work[1], 30);
        work[1] = work[0];
        work[0] = next;
    }
    for (size_t at = 0; at < 5; at++)
        state[at] += work[at];
}

void rl_sha1(rl_slice message, unsigned char digest[RL_SHA1_SIZE]) {
    uint32_t state[5] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
    uint64_t bits = (uint64_t)message.size * 8;
    for (; message.size >= BLOCK; message = rl_slice_from(message, BLOCK))
        absorb(state, (const unsigned char *)message.data);

    unsigned char tail[2 * BLOCK] = {0};
    size_t size = message.size + 9 <= BLOCK ? BLOCK : 2 * BLOCK;
    memcpy(tail, message.data, message.size);
    tail[message.size] = 0x80;
    for (size_t at = 0; at < 8; at++)
        tail[size - 1 - at] = (unsigned char)(bits >> 8 * at);
    for (size_t at = 0; at < size; at += BLOCK)
        absorb(state, tail + at);
    for (size_t at = 0; at < RL_SHA1_SIZE; at++)
        digest[at] = (unsigned char)(state[at / 4] >> (24 - 8 * (at % 4)));
}
