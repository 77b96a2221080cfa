/* Writing values into a buffer that is known to have room. Each call returns the new end. Tables
 * have millions of values, and printf would take most of the command's time. */
#ifndef CMD_MADRMPP_PRINT_PUT_H
#define CMD_MADRMPP_PRINT_PUT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum quoting {
    QUOTE_NOTHING,
    QUOTE_JSON,
    QUOTE_CSV,
};

/* The longest text that put_text takes. */
enum {
    MAX_TEXT_LENGTH = 255
};

/* Pads with spaces to width. */
static inline char *put_decimal(char *at, uint64_t value, unsigned int width)
{
    unsigned int digits = 1;

    for (uint64_t limit = 10; value >= limit && digits < 20; limit *= 10)
        digits++;
    for (; width > digits; width--)
        *at++ = ' ';
    for (char *digit = at + digits; digit > at; value /= 10)
        *--digit = (char)('0' + value % 10);
    return at + digits;
}

/* Pads with zeros to width, and writes no 0x. */
static inline char *put_hex(char *at, uint64_t value, unsigned int width, bool upper_case)
{
    const char *symbols = upper_case ? "0123456789ABCDEF" : "0123456789abcdef";
    const unsigned int needed = (unsigned int)(67 - __builtin_clzll(value | 1)) / 4;
    const unsigned int digits = needed > width ? needed : width;

    for (char *digit = at + digits; digit > at; value >>= 4)
        *--digit = symbols[value & 15];
    return at + digits;
}

/* In Gb/s, with a decimal where one is needed. */
char *put_rate(char *at, uint32_t mbps);

/* Text from the fabric, escaped and quoted so that it stays text. NULL is a missing value. */
char *put_text(char *at, const char *text, size_t max_length, enum quoting quoting);

/* Room in stdout's buffer for one record, and the end of what was written there. output_flush must
 * come before other writes to stdout. */
char *output_begin(void);
void output_end(const char *end);
void output_flush(void);

enum {
    MAX_RECORD_TEXT = 16384
};

#endif
