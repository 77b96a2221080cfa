#include "libmadrmpp/wire/record.h"

#include <stdbool.h>

static bool is_number(const struct wire_member *member)
{
    return member->kind < WIRE_GID;
}

uint64_t wire_member_value(const struct wire_member *member, const void *record)
{
    const void *at = (const char *)record + member->offset;

    switch (member->size) {
    case sizeof(uint8_t):
        return *(const uint8_t *)at;
    case sizeof(uint16_t):
        return *(const uint16_t *)at;
    case sizeof(uint32_t):
        return *(const uint32_t *)at;
    default:
        return *(const uint64_t *)at;
    }
}

static void store_number(void *at, size_t size, uint64_t value)
{
    switch (size) {
    case sizeof(uint8_t):
        *(uint8_t *)at = (uint8_t)value;
        break;
    case sizeof(uint16_t):
        *(uint16_t *)at = (uint16_t)value;
        break;
    case sizeof(uint32_t):
        *(uint32_t *)at = (uint32_t)value;
        break;
    default:
        *(uint64_t *)at = value;
    }
}

void wire_decode(const struct wire_record *layout, const uint8_t *wire, void *record)
{
    for (size_t i = 0; i < layout->member_count; i++) {
        const struct wire_member *member = &layout->members[i];
        void *at = (char *)record + member->offset;

        if (is_number(member))
            store_number(at, member->size, wire_get(wire, member->field));
        else
            wire_get_bytes(wire, member->field, at);
    }
}

void wire_encode(const struct wire_record *layout, const void *record, uint8_t *wire)
{
    memset(wire, 0, layout->wire_size);
    for (size_t i = 0; i < layout->member_count; i++) {
        const struct wire_member *member = &layout->members[i];

        if (is_number(member))
            wire_put(wire, member->field, wire_member_value(member, record));
        else
            wire_put_bytes(wire, member->field, (const char *)record + member->offset);
    }
}
