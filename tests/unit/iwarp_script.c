#include "tests/unit/iwarp_script.h"

#include <stdlib.h>
#include <string.h>

void put(struct bytes *bytes, uint32_t size, uint64_t value)
{
    while (size--)
        bytes->at[bytes->size++] = (uint8_t)(value >> 8 * size);
}

uint64_t get(const uint8_t *bytes, uint32_t size)
{
    uint64_t value = 0;

    while (size--)
        value = value << 8 | *bytes++;
    return value;
}

struct bytes zeros(uint32_t size)
{
    return (struct bytes){.size = size};
}

struct bytes text(const char *characters)
{
    struct bytes bytes = zeros(strlen(characters));

    memcpy(bytes.at, characters, bytes.size);
    return bytes;
}

struct bytes from_hex(const char *digits)
{
    struct bytes bytes = {0};

    for (; *(digits += strspn(digits, " ")); digits += 2)
        put(&bytes, 1, strtoul((char[]){digits[0], digits[1], '\0'}, NULL, 16));
    return bytes;
}

struct bytes joined(struct bytes first, struct bytes second)
{
    if (first.size + second.size > sizeof first.at)
        abort();
    memcpy(first.at + first.size, second.at, second.size);
    first.size += second.size;
    return first;
}

struct bytes tagged(uint32_t control, uint32_t stag, uint64_t offset, struct bytes payload)
{
    struct bytes header = {0};

    put(&header, 2, control);
    put(&header, 4, stag);
    put(&header, 8, offset);
    return joined(header, payload);
}

struct bytes untagged(uint32_t control, uint32_t stag, uint32_t queue, uint32_t msn,
                      uint32_t offset, struct bytes payload)
{
    struct bytes header = tagged(control, stag, (uint64_t)queue << 32 | msn, zeros(0));

    put(&header, 4, offset);
    return joined(header, payload);
}

struct bytes read_request(uint32_t msn, uint32_t stag, uint64_t offset, uint32_t length)
{
    struct bytes request = from_hex("00005151 0000000000000070");

    put(&request, 4, length);
    put(&request, 4, stag);
    put(&request, 8, offset);
    return untagged(UNTAGGED | LAST | 1, 0, 1, msn, 0, request);
}

struct bytes atomic_request(uint32_t msn, uint32_t opcode, uint32_t stag, uint64_t offset,
                            const uint64_t operands[4])
{
    struct bytes request = {0};

    put(&request, 4, opcode);
    put(&request, 4, 0xa0 + msn);
    put(&request, 4, stag);
    put(&request, 8, offset);
    for (int i = 0; i < 4; i++)
        put(&request, 8, operands[i]);
    return untagged(UNTAGGED | LAST | 10, 0, 1, msn, 0, request);
}

struct bytes atomic_response(uint32_t msn, uint32_t id, uint64_t original)
{
    struct bytes response = {0};

    put(&response, 4, id);
    put(&response, 8, original);
    return untagged(UNTAGGED | LAST | 11, 0, 3, msn, 0, response);
}

struct bytes sealed(struct bytes bytes)
{
    uint32_t crc = UINT32_MAX;

    for (uint32_t i = 0; i < bytes.size; i++) {
        crc ^= bytes.at[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
    }
    put(&bytes, 4, __builtin_bswap32(~crc));
    return bytes;
}

struct bytes framed(struct bytes segment)
{
    struct bytes length = {0};

    put(&length, 2, segment.size);
    return sealed(joined(joined(length, segment), zeros(-(2 + segment.size) % 4)));
}
