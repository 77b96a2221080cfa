/* Bytes for scripted iWARP peers, written from the RFCs with none of the engines' code. */
#ifndef TESTS_UNIT_IWARP_SCRIPT_H
#define TESTS_UNIT_IWARP_SCRIPT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* DDP's and RDMAP's control bytes, without the opcode. */
enum {
    UNTAGGED = 0x0140,
    TAGGED = 0x8140,
    LAST = 0x4000
};

struct bytes {
    uint32_t size;
    uint8_t at[1024];
};

/* Appends a big-endian number. */
void put(struct bytes *bytes, uint32_t size, uint64_t value);
uint64_t get(const uint8_t *bytes, uint32_t size);

struct bytes text(const char *characters);
struct bytes zeros(uint32_t size);
struct bytes from_hex(const char *digits);
struct bytes joined(struct bytes first, struct bytes second);

struct bytes tagged(uint32_t control, uint32_t stag, uint64_t offset, struct bytes payload);
struct bytes untagged(uint32_t control, uint32_t stag, uint32_t queue, uint32_t msn,
                      uint32_t offset, struct bytes payload);

/* Whole segments. The Read's sink is STag 0x5151 at offset 0x70, and the atomic's ID is 0xa0 + msn.
 */
struct bytes read_request(uint32_t msn, uint32_t stag, uint64_t offset, uint32_t length);
struct bytes atomic_request(uint32_t msn, uint32_t opcode, uint32_t stag, uint64_t offset,
                            const uint64_t operands[4]);
struct bytes atomic_response(uint32_t msn, uint32_t id, uint64_t original);

/* Appends the CRC of all that is there. */
struct bytes sealed(struct bytes bytes);

/* With no markers. */
struct bytes framed(struct bytes segment);

#endif
