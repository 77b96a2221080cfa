/* The default output of ibnetdiscover: for each node some settings, a record line and port lines.
 */
#include <inttypes.h>

#include "fabric/topology/parser.h"

enum {
    MAX_LMC = 7,
    GUID_ID_LENGTH = 18
};

/* The id "S-0002c903007b78b0" holds a GUID. Other ids are names. */
static bool id_guid(struct span id, uint64_t *guid)
{
    if (span_length(id) != GUID_ID_LENGTH || id.start[1] != '-')
        return false;
    id.start += 2;
    return scan_number(&id, 16, guid) && id.start == id.end;
}

/* Splits a comment around its description, which may itself hold quotes. */
static bool split_comment(struct span comment, struct span *before, struct span *description,
                          struct span *after)
{
    const char *open = memchr(comment.start, '"', span_length(comment));
    const char *close = memrchr(comment.start, '"', span_length(comment));

    if (open == close)
        return false;
    *before = (struct span){comment.start, open};
    *description = (struct span){open + 1, close};
    *after = (struct span){close + 1, comment.end};
    return true;
}

static void scan_lid(struct span *text, uint16_t *lid, uint8_t *lmc)
{
    uint64_t value;

    if (scan_word(text, "lid") && scan_number(text, 10, &value) &&
        value <= TOPOLOGY_MAX_SUBNET_LIDS)
        *lid = (uint16_t)value;
    if (scan_word(text, "lmc") && scan_number(text, 10, &value) && value <= MAX_LMC)
        *lmc = (uint8_t)value;
}

static bool scan_port_number(struct span *text, uint8_t *number)
{
    struct span rest = *text;
    uint64_t value;

    if (!scan_enclosed(&rest, "[]", 10, &value))
        return false;
    *number = value > UINT8_MAX ? UINT8_MAX : (uint8_t)value;
    /* Chassis grouping adds the number on the front panel. */
    if (scan_word(&rest, "[ext") && !(scan_number(&rest, 10, &value) && scan_word(&rest, "]")))
        return false;
    *text = rest;
    return true;
}

static void read_port_comment(struct span comment, struct cable *cable)
{
    struct span before = comment;
    struct span description;
    struct span after = comment;

    split_comment(comment, &before, &description, &after);
    scan_lid(&before, &cable->near.lid, &cable->near.lmc);
    scan_lid(&after, &cable->far.lid, &cable->far.lmc);
    if (scan_lanes(&after, &cable->rate.lanes))
        scan_speed(&after, &cable->rate.speed);
}

enum verdict parse_port(struct parser *parser, struct span text)
{
    struct cable cable = {
        .near.node = parser->record, .place = parser->line->place, .rate.speed = UNKNOWN_SPEED};
    struct span id;

    if (!scan_port_number(&text, &cable.near.number))
        return LINE_OTHER;
    scan_enclosed(&text, "()", 16, &cable.near.guid);
    if (!scan_quoted(&text, &id) || !scan_port_number(&text, &cable.far.number))
        return parser_malformed(parser, "the peer's quoted name and [port]");
    if (!parser->record)
        return parser_fail(parser, "no Switch, Ca or Rt line comes before this port");
    scan_enclosed(&text, "()", 16, &cable.far.guid);
    if (scan_word(&text, "#"))
        read_port_comment(text, &cable);
    cable.far.node = draft_node(&parser->draft, id, cable.place);
    return cable.far.node && draft_add_cable(&parser->draft, &cable) ? LINE_TAKEN : LINE_FAILED;
}

static enum node_type scan_node_type(struct span *text)
{
    if (scan_word(text, "switch"))
        return NODE_SWITCH;
    if (scan_word(text, "ca") || scan_word(text, "hca"))
        return NODE_CA;
    return scan_word(text, "rt") ? NODE_ROUTER : 0;
}

enum verdict parse_record(struct parser *parser, struct span text)
{
    const enum node_type type = scan_node_type(&text);
    struct span id;
    struct span before;
    uint64_t port_count;

    if (!type || !scan_number(&text, 10, &port_count) || !scan_quoted(&text, &id))
        return LINE_OTHER;
    if (port_count < 1 || port_count > TOPOLOGY_MAX_NODE_PORTS)
        return parser_fail(parser, "a node has 1 to %d ports, not %" PRIu64,
                           TOPOLOGY_MAX_NODE_PORTS, port_count);

    struct draft_node *node = draft_node(&parser->draft, id, parser->line->place);
    if (!node)
        return LINE_FAILED;
    if (node->index != NO_INDEX)
        return parser_fail(parser, "duplicate GUID: line %u has \"%s\" too", node->place.line,
                           node->id);
    node->node = (struct topology_node){.guid = parser->guids[type],
                                        .system_guid = parser->system_guid,
                                        .vendor_id = parser->vendor_id,
                                        .device_id = parser->device_id,
                                        .type = (uint8_t)type,
                                        .port_count = (uint8_t)port_count};
    if (!node->node.guid)
        id_guid(id, &node->node.guid);
    node->port0_guid = parser->port0_guid;
    parser->guids[type] = parser->system_guid = parser->port0_guid = 0;

    struct span description = id;
    split_comment(text, &before, &description, &text);
    node->node.enhanced_port0 = scan_word(&text, "enhanced port 0");
    scan_word(&text, "base port 0");
    scan_lid(&text, &node->lid, &node->lmc);
    draft_add_record(&parser->draft, node, description, parser->line->place);
    parser->record = node;
    return LINE_TAKEN;
}

enum verdict parse_setting(struct parser *parser, struct span text)
{
    const enum node_type type = scan_node_type(&text);
    uint64_t value;

    if (type && scan_word(&text, "guid =") && scan_number(&text, 16, &value)) {
        parser->guids[type] = value;
        scan_enclosed(&text, "()", 16, &parser->port0_guid);
    } else if (scan_word(&text, "sysimgguid =") && scan_number(&text, 16, &value)) {
        parser->system_guid = value;
    } else if (scan_word(&text, "vendid =") && scan_number(&text, 16, &value)) {
        parser->vendor_id = (uint32_t)value;
    } else if (scan_word(&text, "devid =") && scan_number(&text, 16, &value)) {
        parser->device_id = (uint16_t)value;
    } else {
        return LINE_OTHER;
    }
    parser->record = NULL;
    return LINE_TAKEN;
}
