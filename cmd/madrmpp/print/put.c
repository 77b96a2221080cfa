#include "cmd/madrmpp/print/put.h"

#include <stdio.h>

#include "cmd/common/text.h"

enum {
    FLUSH_SIZE = 65536
};

static char buffer[FLUSH_SIZE + MAX_RECORD_TEXT];
static size_t used;

char *output_begin(void)
{
    return buffer + used;
}

void output_end(const char *end)
{
    used = (size_t)(end - buffer);
    if (used < FLUSH_SIZE)
        return;

    /* A whole number of stdio's blocks goes out in one write, without a copy. */
    fwrite(buffer, 1, FLUSH_SIZE, stdout);
    used -= FLUSH_SIZE;
    memcpy(buffer, buffer + FLUSH_SIZE, used);
}

void output_flush(void)
{
    fwrite(buffer, 1, used, stdout);
    used = 0;
}

char *put_rate(char *at, uint32_t mbps)
{
    at = put_decimal(at, mbps / 1000, 0);
    return mbps % 1000 ? put_decimal(stpcpy(at, "."), mbps % 1000 / 100, 0) : at;
}

/* Copies the text while it needs no care in any format. Returns NULL if some of it does. */
static char *put_plain(char *at, const char *text, size_t max_length)
{
    for (const char *end = text + max_length; text < end && *text; text++) {
        if (*text < ' ' || *text > '~' || *text == '"' || *text == '\\' || *text == ',')
            return NULL;
        *at++ = *text;
    }
    return at;
}

static char *put_careful(char *at, const char *text, size_t max_length, enum quoting quoting)
{
    char escaped[TEXT_ESCAPED_SIZE(MAX_TEXT_LENGTH)];

    for (text = text_escape(text, max_length, escaped); *text; text++) {
        if (quoting == QUOTE_JSON && (*text == '"' || *text == '\\'))
            *at++ = '\\';
        if (quoting == QUOTE_CSV && *text == '"')
            *at++ = '"';
        *at++ = *text;
    }
    return at;
}

/* A spreadsheet would run it. */
static bool is_formula(const char *text, size_t max_length)
{
    size_t i = 0;

    while (i + 1 < max_length && text[i] == ' ')
        i++;
    return text[i] && strchr("=+-@", text[i]);
}

char *put_text(char *at, const char *text, size_t max_length, enum quoting quoting)
{
    static const char *const missing[] = {"-", "null", ""};

    if (!text)
        return stpcpy(at, missing[quoting]);
    if (quoting != QUOTE_NOTHING)
        *at++ = '"';
    if (quoting == QUOTE_CSV && is_formula(text, max_length))
        *at++ = '\'';

    char *end = put_plain(at, text, max_length);
    at = end ? end : put_careful(at, text, max_length, quoting);
    if (quoting != QUOTE_NOTHING)
        *at++ = '"';
    return at;
}
