#include "fabric/keeper/frame.h"

#include <isa-l/crc.h>

/* 0x100b, reflected. */
enum {
    VCRC_POLYNOMIAL = 0xd008,
    MAX_BTH_OFFSET = 64
};

uint32_t frame_icrc(const uint8_t *frame, size_t size, size_t bth_offset)
{
    const size_t headers_size = bth_offset + BTH_SIZE;
    uint8_t masked[MAX_BTH_OFFSET + BTH_SIZE];

    /* What a switch or a router may change counts as ones. */
    memcpy(masked, frame, headers_size);
    wire_put(masked, LRH_VL, UINT64_MAX);
    wire_put(masked + bth_offset, BTH_VARIANT, UINT64_MAX);
    if (bth_offset > LRH_SIZE) {
        memset(masked, 0xff, LRH_SIZE);
        wire_put(masked + LRH_SIZE, GRH_TCLASS, UINT64_MAX);
        wire_put(masked + LRH_SIZE, GRH_FLOW_LABEL, UINT64_MAX);
        wire_put(masked + LRH_SIZE, GRH_HOP_LIMIT, UINT64_MAX);
    }
    return crc32_gzip_refl(crc32_gzip_refl(0, masked, headers_size), frame + headers_size,
                           size - headers_size);
}

/* No library has this polynomial. */
static uint16_t vcrc(const uint8_t *frame, size_t size)
{
    static uint16_t table[256];
    uint16_t crc = UINT16_MAX;

    for (uint32_t byte = table[255] ? 256 : 0; byte < 256; byte++) {
        uint32_t entry = byte;

        for (int bit = 0; bit < 8; bit++)
            entry = entry >> 1 ^ (entry & 1 ? VCRC_POLYNOMIAL : 0);
        table[byte] = (uint16_t)entry;
    }
    for (size_t i = 0; i < size; i++)
        crc = (uint16_t)(crc >> 8 ^ table[(crc ^ frame[i]) & 0xff]);
    return (uint16_t)~crc;
}

size_t frame_build(const struct route *route, const struct leg *leg, const struct packet *packet,
                   uint8_t frame[MAX_FRAME_SIZE])
{
    const size_t bth_offset = LRH_SIZE + (route->to.has_grh ? GRH_SIZE : 0);
    const size_t pad = -(size_t)packet->payload_size % 4;
    const size_t icrc_offset = bth_offset + packet->headers_size + packet->payload_size + pad;
    const size_t vcrc_offset = icrc_offset + ICRC_SIZE;

    memset(frame, 0, icrc_offset);
    wire_put(frame, LRH_VL, route->to.qpn ? 0 : MANAGEMENT_VL);
    wire_put(frame, LRH_SL, leg->sl);
    wire_put(frame, LRH_NEXT, route->to.has_grh ? LRH_NEXT_IS_GRH : LRH_NEXT_IS_BTH);
    wire_put(frame, LRH_DLID, leg->dlid);
    wire_put(frame, LRH_WORDS, vcrc_offset / 4);
    wire_put(frame, LRH_SLID, leg->slid);
    if (route->to.has_grh)
        route_write_grh(route, leg, vcrc_offset - bth_offset, frame + LRH_SIZE);
    memcpy(frame + bth_offset, packet->headers, packet->headers_size);
    wire_put(frame + bth_offset, BTH_PAD, pad);
    memcpy(frame + bth_offset + packet->headers_size, packet->payload, packet->payload_size);

    const uint32_t icrc = htole32(frame_icrc(frame, icrc_offset, bth_offset));
    memcpy(frame + icrc_offset, &icrc, ICRC_SIZE);

    const uint16_t link_crc = htole16(vcrc(frame, vcrc_offset));
    memcpy(frame + vcrc_offset, &link_crc, VCRC_SIZE);
    return vcrc_offset + VCRC_SIZE;
}
