/* Writing values into a buffer that is known to have room. Each call returns the new end. Tables
 * have millions of values, and printf would take most of the command's time. */
#ifndef CMD_MADRMPP_PRINT_PUT_H
#define CMD_MADRMPP_PRINT_PUT_H

#include <endian.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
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

/* Eight digits are worked out at once, one in each byte of a word, and leading zeros dropped. */
#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

static inline uint64_t spread_decimal(uint32_t value)
{
    const uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    const uint64_t hundreds = fours * 10486 >> 20 & 0x7f0000007f;
    const uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    const uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;

    return tens | (twos - tens * 10) << 8;
}

static inline uint64_t spread_hex(uint32_t value)
{
    const uint64_t fours = (value | (uint64_t)value << 16) & 0x0000ffff0000ffff;
    const uint64_t twos = (fours | fours << 8) & 0x00ff00ff00ff00ff;

    return __builtin_bswap64((twos | twos << 4) & EACH_BYTE(15));
}

/* least is from 1 to 8. letter is the digit for ten. */
static inline char *put_digits(char *at, uint64_t digits, unsigned int least, char letter)
{
    const unsigned int zeros =
        (unsigned int)__builtin_ctzll(digits | UINT64_C(1) << (64 - 8 * least)) / 8;
    const uint64_t letters = (digits + EACH_BYTE(6)) >> 4 & EACH_BYTE(1);
    const uint64_t text =
        htole64((digits + EACH_BYTE('0') + letters * (uint64_t)(letter - '9' - 1)) >> 8 * zeros);

    memcpy(at, &text, sizeof text);
    return at + 8 - zeros;
}

/* Pads with spaces to width. */
static inline char *put_decimal(char *at, uint64_t value, unsigned int width)
{
    if (value >= 100000000 || width)
        return at + sprintf(at, "%*" PRIu64, (int)width, value);
    return put_digits(at, spread_decimal((uint32_t)value), 1, 'a');
}

/* LIDs and port numbers come again and again. Each has its digits, and their count on top. */
extern uint64_t short_decimals[UINT16_MAX + 1];
uint64_t learn_short_decimal(uint16_t value);

static inline char *put_short_decimal(char *at, uint16_t value)
{
    const uint64_t known = short_decimals[value];
    const uint64_t text = known ? known : learn_short_decimal(value);

    memcpy(at, &text, sizeof text);
    return at + (le64toh(text) >> 56);
}

/* Pads with zeros to width, at most 16, and writes no 0x. */
static inline char *put_hex(char *at, uint64_t value, unsigned int width, bool upper_case)
{
    const char letter = upper_case ? 'A' : 'a';

    if (value < 10 && width <= 1) {
        *at = (char)('0' + value);
        return at + 1;
    }
    if (value >> 32 || width > 8) {
        at = put_digits(at, spread_hex((uint32_t)(value >> 32)), width > 8 ? width - 8 : 1, letter);
        width = 8;
    }
    return put_digits(at, spread_hex((uint32_t)value), width ? width : 1, letter);
}

static inline char *put_quote(char *at, enum quoting quoting)
{
    *at = '"';
    return at + (quoting != QUOTE_NOTHING);
}

/* In Gb/s, with a decimal where one is needed. */
char *put_rate(char *at, uint32_t mbps);

/* The length of text that needs no care in any format, or 0. */
size_t plain_length(const char *text, size_t max_length);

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
