/* A big-endian bit field, declared once as a constant. Each access to a constant field compiles to
 * a load or a store and a few shifts. The caller has checked the buffer's length. */
#ifndef LIBMADRMPP_WIRE_FIELD_H
#define LIBMADRMPP_WIRE_FIELD_H

#include <endian.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Starts at this byte and bit, top bit first. A number spans at most eight bytes. */
#define WIRE_FIELD(byte, bit, bits) (((byte)*8 + (bit)) << 12 | (bits))

#define WIRE_INLINE static inline __attribute__((always_inline))

WIRE_INLINE uint32_t wire_bits(uint32_t field)
{
    return field & 0xfff;
}

WIRE_INLINE uint32_t wire_first_bit(uint32_t field)
{
    return field >> 12 & 7;
}

WIRE_INLINE size_t wire_offset(uint32_t field)
{
    return field >> 15;
}

/* The bytes that the field touches. */
WIRE_INLINE size_t wire_size(uint32_t field)
{
    return (wire_first_bit(field) + wire_bits(field) + 7) / 8;
}

/* Put together in registers: copying a few bytes into a wider word stalls the load after it. */
WIRE_INLINE uint64_t wire_load_word(const uint8_t *buffer, uint32_t field)
{
    const uint8_t *at = buffer + wire_offset(field);
    const size_t size = wire_size(field);
    uint64_t eight;
    uint32_t four = 0;
    uint16_t two = 0;

    if (size >= sizeof eight) {
        memcpy(&eight, at, sizeof eight);
        return be64toh(eight);
    }
    if (size & 4)
        memcpy(&four, at, sizeof four);
    if (size & 2)
        memcpy(&two, at + (size & 4), sizeof two);
    return (uint64_t)be32toh(four) << 32 | (uint64_t)be16toh(two) << (48 - 8 * (size & 4)) |
           (size & 1 ? (uint64_t)at[size - 1] << (64 - 8 * size) : 0);
}

WIRE_INLINE uint64_t wire_get(const uint8_t *buffer, uint32_t field)
{
    return wire_load_word(buffer, field) << wire_first_bit(field) >> (64 - wire_bits(field));
}

WIRE_INLINE uint8_t wire_get8(const uint8_t *buffer, uint32_t field)
{
    return (uint8_t)wire_get(buffer, field);
}

WIRE_INLINE uint16_t wire_get16(const uint8_t *buffer, uint32_t field)
{
    return (uint16_t)wire_get(buffer, field);
}

WIRE_INLINE uint32_t wire_get32(const uint8_t *buffer, uint32_t field)
{
    return (uint32_t)wire_get(buffer, field);
}

/* Keeps the value's low bits, and the field's neighbours. */
WIRE_INLINE void wire_put(uint8_t *buffer, uint32_t field, uint64_t value)
{
    const uint32_t spare = 64 - wire_bits(field);
    uint64_t word = value << spare >> wire_first_bit(field);

    if (wire_size(field) * 8 != wire_bits(field))
        word |= wire_load_word(buffer, field) & ~(UINT64_MAX << spare >> wire_first_bit(field));
    word = htobe64(word);
    memcpy(buffer + wire_offset(field), &word, wire_size(field));
}

/* For fields of whole bytes that are not numbers, such as GIDs and text. */
WIRE_INLINE void wire_get_bytes(const uint8_t *buffer, uint32_t field, void *bytes)
{
    memcpy(bytes, buffer + wire_offset(field), wire_size(field));
}

WIRE_INLINE void wire_put_bytes(uint8_t *buffer, uint32_t field, const void *bytes)
{
    memcpy(buffer + wire_offset(field), bytes, wire_size(field));
}

#endif
