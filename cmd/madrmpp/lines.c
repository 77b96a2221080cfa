#include "cmd/madrmpp/lines.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/common/cli.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

char *trim(char *text)
{
    char *end = text + strlen(text);

    while (end > text && isspace((unsigned char)end[-1]))
        *--end = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

static const char *read_line(char *line, size_t length, line_reader *read, void *context)
{
    if (strlen(line) != length)
        return "it has a NUL byte; save the file as UTF-8";
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    line = trim(line);
    if (strchr(line, '\r'))
        return "it has a lone CR; end the lines with LF or CRLF";
    return *line && *line != '#' ? read(context, line) : NULL;
}

bool read_lines(const char *path, bool is_optional, line_reader *read, void *context)
{
    FILE *file = fopen(path, "re");
    const char *fault = NULL;
    char *line = NULL;
    size_t capacity = 0, number = 0;
    ssize_t length;

    if (!file && is_optional && (errno == ENOENT || errno == EACCES))
        return true;
    while (file && !fault && (length = getline(&line, &capacity, file)) >= 0) {
        number++;
        fault = read_line(line, (size_t)length, read, context);
    }

    const bool is_whole = file && !fault && feof(file);
    if (fault)
        cli_fail("%s, line %zu: %s", path, number, fault);
    else if (!is_whole)
        cli_fail("cannot read %s: %s", path, strerror(errno));
    free(line);
    if (file)
        fclose(file);
    return is_whole;
}
