/* What madrmpp decode runs. It is a program of its own because libpcap is slow to load. */
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <pcap/pcap.h>
#include <zlib.h>

#include "cmd/common/cli.h"
#include "cmd/madrmpp/decode/report.h"

enum {
    READ_BUFFER_SIZE = 256 * 1024,
    MAX_HELD_GIB = 2
};

struct reader {
    pcap_t *capture;
    uint64_t snapped; /* Packets that the capture cut short of their MAD's end. */
    uint64_t first_snapped;
    struct datagram last;
    uint8_t last_mad[MAD_SIZE];
};

static ssize_t read_unpacked(void *file, char *buffer, size_t size)
{
    const int count = gzread(file, buffer, (unsigned)size);
    int error = Z_OK;

    if (count <= 0)
        gzerror(file, &error);
    if (error != Z_OK && error != Z_ERRNO)
        errno = error == Z_MEM_ERROR ? ENOMEM : EBADMSG;
    return error == Z_OK ? count : -1;
}

static int close_packed(void *file)
{
    return gzclose(file);
}

/* zlib passes a file that is not compressed straight through. */
static FILE *open_file(const char *path)
{
    static char buffer[READ_BUFFER_SIZE];
    gzFile packed = strcmp(path, "-") == 0 ? gzdopen(fileno(stdin), "r") : gzopen(path, "r");
    FILE *file =
        packed ? fopencookie(packed, "r",
                             (cookie_io_functions_t){.read = read_unpacked, .close = close_packed})
               : NULL;

    if (file)
        setvbuf(file, buffer, _IOFBF, sizeof buffer);
    return file;
}

/* A capture of both sides of a router shows each packet again, with a lower hop limit. */
static bool is_forwarded_copy(struct reader *reader, const struct datagram *datagram)
{
    const bool is_copy = datagram->hop_limit < reader->last.hop_limit &&
                         memcmp(&datagram->to, &reader->last.to, sizeof datagram->to) == 0 &&
                         memcmp(datagram->mad, reader->last_mad, MAD_SIZE) == 0;

    reader->last = *datagram;
    memcpy(reader->last_mad, datagram->mad, MAD_SIZE);
    return is_copy;
}

static bool is_too_large(const struct trace *trace)
{
    return (trace->allocated + trace->rules.held_bytes) >> 30 >= MAX_HELD_GIB;
}

/* Returns false if the file ends badly. */
static bool read_packets(struct reader *reader, struct trace *trace)
{
    const int link_type = pcap_datalink(reader->capture);
    struct pcap_pkthdr *header;
    const u_char *bytes;
    int result = 0;

    while (!is_too_large(trace) && (result = pcap_next_ex(reader->capture, &header, &bytes)) == 1) {
        struct datagram datagram = {.packet = ++trace->packets,
                                    .second = (uint64_t)header->ts.tv_sec};
        const enum frame_content content = frame_parse(link_type, bytes, header->caplen, &datagram);

        if (content == FRAME_MAD && !is_forwarded_copy(reader, &datagram))
            trace_take(trace, &datagram);
        else if (content >= FRAME_SHORT_MAD && header->caplen < header->len)
            reader->first_snapped = reader->snapped++ ? reader->first_snapped : datagram.packet;
        else if (content == FRAME_SHORT_MAD)
            trace_violation(trace, datagram.packet, "a MAD is shorter than 256 bytes");
    }
    return result == PCAP_ERROR_BREAK;
}

static int decode(pcap_t *capture, const char *path, bool as_json)
{
    struct trace trace;
    struct reader reader = {.capture = capture};

    if (!frame_knows_link(pcap_datalink(capture)))
        return cli_fail("%s has link type %s, which carries no InfiniBand or RoCE", path,
                        pcap_datalink_val_to_description_or_dlt(pcap_datalink(capture)));
    trace_start(&trace);

    const bool is_whole = read_packets(&reader, &trace);
    if (is_too_large(&trace))
        return cli_fail("by packet %" PRIu64
                        ", %s has over %d GiB to report; split it with editcap -c",
                        trace.packets, path, MAX_HELD_GIB);
    (as_json ? report_json : report_text)(&trace);
    trace_free(&trace);
    if (cli_end(EXIT_SUCCESS))
        return EXIT_FAILURE;
    if (!is_whole)
        return cli_fail("%s is readable only up to packet %" PRIu64 ": %s", path, trace.packets,
                        pcap_geterr(capture));
    if (reader.snapped)
        return cli_fail("%s cuts %" PRIu64 " packets short, from packet %" PRIu64
                        "; capture with a snapshot length of 400 or more",
                        path, reader.snapped, reader.first_snapped);
    return EXIT_SUCCESS;
}

static int decode_file(const char *path, bool as_json)
{
    char problem[PCAP_ERRBUF_SIZE];
    FILE *file = open_file(path);

    if (!file)
        return cli_fail("cannot open %s: %s", path, strerror(errno));

    pcap_t *capture = pcap_fopen_offline(file, problem);
    if (!capture) {
        fclose(file);
        return cli_fail("cannot read %s as pcap or pcapng: %s", path, problem);
    }

    const int status = decode(capture, path, as_json);
    pcap_close(capture);
    return status;
}

int main(int argc, char **argv)
{
    bool as_json;

    cli_begin();
    if (!cli_text_or_json(argc, argv, &as_json))
        return EXIT_USAGE;
    if (argc - optind != 1)
        return cli_misuse("decode needs one capture file, or - for standard input");
    return decode_file(argv[optind], as_json);
}
