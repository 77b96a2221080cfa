#include "cmd/madrmpp/print/put.h"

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

uint64_t short_decimals[UINT16_MAX + 1];

uint64_t learn_short_decimal(uint16_t value)
{
    char *text = (char *)&short_decimals[value];

    text[sizeof *short_decimals - 1] = (char)(put_decimal(text, value, 0) - text);
    return short_decimals[value];
}

char *put_rate(char *at, uint32_t mbps)
{
    at = put_decimal(at, mbps / 1000, 0);
    return mbps % 1000 ? put_decimal(stpcpy(at, "."), mbps % 1000 / 100, 0) : at;
}

/* A spreadsheet would run it. */
static bool is_formula(const char *text, size_t max_length)
{
    size_t i = 0;

    while (i + 1 < max_length && text[i] == ' ')
        i++;
    return text[i] == '=' || text[i] == '+' || text[i] == '-' || text[i] == '@';
}

size_t plain_length(const char *text, size_t max_length)
{
    size_t length = 0;

    for (; length < max_length && text[length]; length++)
        if (text[length] < ' ' || text[length] > '~' || text[length] == '"' || text[length] == '\\')
            return 0;
    return is_formula(text, max_length) ? 0 : length;
}

static char *put_careful(char *at, const char *text, size_t max_length, enum quoting quoting)
{
    char escaped[TEXT_ESCAPED_SIZE(MAX_TEXT_LENGTH)];

    if (quoting == QUOTE_CSV && is_formula(text, max_length))
        *at++ = '\'';
    for (text = text_escape(text, max_length, escaped); *text; text++) {
        if (quoting == QUOTE_JSON && (*text == '"' || *text == '\\'))
            *at++ = '\\';
        if (quoting == QUOTE_CSV && *text == '"')
            *at++ = '"';
        *at++ = *text;
    }
    return at;
}

char *put_text(char *at, const char *text, size_t max_length, enum quoting quoting)
{
    static const char *const missing[] = {"-", "null", ""};

    if (!text)
        return stpcpy(at, missing[quoting]);

    const size_t length = plain_length(text, max_length);
    at = put_quote(at, quoting);
    return put_quote(
        length ? mempcpy(at, text, length) : put_careful(at, text, max_length, quoting), quoting);
}
