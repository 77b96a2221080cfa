/* A capture file, through all of madrmpp decode. */
#include <stdio.h>
#include <stdlib.h>

#include <pcap/pcap.h>

#include "cmd/madrmpp/decode/report.h"
#include "tests/fuzz/fuzz.h"

/* Each frame is copied out of libpcap's buffer, so that a read past its end is seen. */
static void read_frames(pcap_t *capture, struct trace *trace)
{
    struct pcap_pkthdr *header;
    const u_char *bytes;

    while (pcap_next_ex(capture, &header, &bytes) == 1) {
        struct datagram datagram = {.packet = ++trace->packets, .second = header->ts.tv_sec};
        uint8_t *frame = memcpy(trace_allocate(trace, header->caplen), bytes, header->caplen);

        if (frame_parse(pcap_datalink(capture), frame, header->caplen, &datagram) == FRAME_MAD)
            trace_take(trace, &datagram);
        free(frame);
    }
}

void fuzz(struct input *input)
{
    char problem[PCAP_ERRBUF_SIZE];
    FILE *file = fmemopen((void *)input->at, input->left, "r");
    pcap_t *capture = pcap_fopen_offline(file, problem);
    struct trace trace;

    if (!capture) {
        fclose(file);
        return;
    }
    trace_start(&trace);
    read_frames(capture, &trace);
    report_text(&trace);
    report_json(&trace);
    trace_free(&trace);
    pcap_close(capture);
}
