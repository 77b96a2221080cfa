/* The readers of each kind of line. */
#ifndef FABRIC_TOPOLOGY_PARSER_H
#define FABRIC_TOPOLOGY_PARSER_H

#include "fabric/topology/draft.h"
#include "fabric/topology/lines.h"

enum verdict {
    LINE_FAILED,
    LINE_TAKEN,
    LINE_OTHER /* Not of this reader's kind. */
};

struct parser {
    struct draft draft;
    const struct line *line;
    struct draft_node *record; /* The node that port lines belong to. */
    uint32_t dump;

    /* What the lines above a record say about it. */
    uint64_t guids[NODE_ROUTER + 1];
    uint64_t port0_guid;
    uint64_t system_guid;
    uint32_t vendor_id;
    uint16_t device_id;
};

/* Reports an error on the current line. Returns LINE_FAILED. */
#define parser_fail(parser, ...)                                                                   \
    (report_error((parser)->draft.report, (parser)->line->place, __VA_ARGS__), LINE_FAILED)

/* For a line that starts as one of ours and does not go on as one. */
enum verdict parser_malformed(struct parser *parser, const char *expected);

enum verdict parse_port(struct parser *parser, struct span text);
enum verdict parse_record(struct parser *parser, struct span text);
enum verdict parse_setting(struct parser *parser, struct span text);

#endif
