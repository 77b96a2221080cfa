#include <inttypes.h>

#include "fabric/topology/derive.h"
#include "fabric/topology/parser.h"

enum {
    QUOTED_LENGTH = 60
};

enum verdict parser_malformed(struct parser *parser, const char *expected)
{
    if (parser->line->is_unterminated)
        return parser_fail(parser, "the file is cut off in the middle of this line");
    return parser_fail(parser, "expected %s", expected);
}

static enum verdict parse_comment(struct parser *parser, struct span text)
{
    uint64_t node_guid;

    if (!scan_word(&text, "#"))
        return span_is_blank(text) ? LINE_TAKEN : LINE_OTHER;
    if (scan_word(&text, "initiated from node") && scan_number(&text, 16, &node_guid) &&
        scan_word(&text, "port") && !parser->dump++)
        scan_number(&text, 16, &parser->draft.origin_guid);
    return LINE_TAKEN;
}

/* What ibnetdiscover prints for its options -g and -s. */
static enum verdict parse_heading(struct parser *parser, struct span text)
{
    (void)parser;
    return scan_word(&text, "chassis") || scan_word(&text, "non-chassis nodes") ||
                   scan_word(&text, "hostname:") || scan_word(&text, "dr path")
               ? LINE_TAKEN
               : LINE_OTHER;
}

static bool parse_line(void *context, const struct line *line)
{
    static enum verdict (*const readers[])(struct parser *, struct span) = {
        parse_port, parse_comment, parse_setting, parse_record, parse_heading};
    struct parser *parser = context;
    const struct span text = span_trim(line->text);

    parser->line = line;
    for (size_t i = 0; i < sizeof readers / sizeof *readers; i++) {
        const enum verdict verdict = readers[i](parser, text);

        if (verdict != LINE_OTHER)
            return verdict == LINE_TAKEN;
    }
    report_remark(parser->draft.report, REMARK_SKIPPED_LINE, line->place,
                  "skipped text that is no part of a topology: %.*s",
                  span_length(text) < QUOTED_LENGTH ? (int)span_length(text) : QUOTED_LENGTH,
                  text.start);
    return true;
}

bool topology_load(struct topology *topology, const char *path, FILE *remarks,
                   char error[TOPOLOGY_ERROR_SIZE])
{
    const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
    struct report report = {.error = error, .file.file = name};
    struct parser parser = {.draft.report = &report};

    *topology = (struct topology){.origin_port = NO_INDEX};

    const bool loaded = read_lines(path, name, &report, parse_line, &parser) &&
                        draft_assemble(&parser.draft, topology) &&
                        derive_subnets(topology, &report) &&
                        derive_hosts(topology, parser.draft.is_port_list, &report);
    draft_free(&parser.draft);
    if (!loaded)
        topology_free(topology);
    else if (remarks)
        report_print_remarks(&report, remarks);
    return loaded;
}
