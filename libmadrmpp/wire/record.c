#include "libmadrmpp/wire/record.h"

void wire_decode(const struct wire_record *layout, const uint8_t *wire, void *record)
{
    for (size_t i = 0; i < layout->member_count; i++)
        wire_decode_member(&layout->members[i], wire, record);
}

void wire_encode(const struct wire_record *layout, const void *record, uint8_t *wire)
{
    memset(wire, 0, layout->wire_size);
    for (size_t i = 0; i < layout->member_count; i++)
        wire_encode_member(&layout->members[i], record, wire);
}
