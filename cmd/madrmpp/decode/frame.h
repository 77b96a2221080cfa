/* Finds the MAD in a captured frame. */
#ifndef CMD_MADRMPP_DECODE_FRAME_H
#define CMD_MADRMPP_DECODE_FRAME_H

#include <stddef.h>

#include <madrmpp/address.h>

/* A port: by its GID if the packet has one, or else by its LID. Has no padding, to serve in keys.
 */
struct station {
    struct madrmpp_gid gid;
    uint16_t lid;
    uint16_t has_gid;
};

struct datagram {
    uint64_t packet; /* From 1, as Wireshark counts. */
    uint64_t second;
    struct station from, to;
    uint8_t hop_limit;
    const uint8_t *mad;
};

enum frame_content {
    FRAME_OTHER,
    FRAME_MAD,
    FRAME_SHORT_MAD, /* Under 256 bytes. */
    FRAME_SHORT,     /* It ends before its headers say what it holds. */
};

bool frame_knows_link(int link_type);

/* Fills in all of the datagram but its packet number and time. */
enum frame_content frame_parse(int link_type, const uint8_t *bytes, size_t size,
                               struct datagram *datagram);

/* A GID, an IPv4 address or "LID n". Returns text. */
char *station_format(const struct station *station, char text[MADRMPP_GID_TEXT_SIZE]);

#endif
