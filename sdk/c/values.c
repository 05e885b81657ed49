/* Text for targets, and just enough JSON for what the host writes and reads. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "thenar.h"

const char *thenar_format(const char *format, ...) {
    va_list values;
    va_start(values, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, values) + 1;
    va_end(values);
    char *text = malloc(size);
    va_start(values, format);
    vsnprintf(text, size, format, values);
    va_end(values);
    return text;
}

static const char *in_quotes(const char *text, bool as_json) {
    char *quoted = malloc(6 * strlen(text) + 3), *end = quoted;
    *end++ = '"';
    for (; *text; text++) {
        if (*text == '"' || *text == '\\') *end++ = '\\';
        if (as_json && (unsigned char)*text < ' ') end += snprintf(end, 7, "\\u%04x", *text);
        else *end++ = *text;
    }
    strcpy(end, "\"");
    return quoted;
}

const char *thenar_quote(const char *text) {
    return in_quotes(text, false);
}

const char *thenar_json(const char *text) {
    return text ? in_quotes(text, true) : "null";
}

const char *thenar_label(const char *text) {
    return thenar_format("label=%s", thenar_quote(text));
}

static const struct { const char *fancy, *plain; } forms[] = {
    {"\u2010", "-"}, {"\u2011", "-"}, {"\u2012", "-"}, {"\u2013", "-"}, {"\u2014", "-"}, {"\u2015", "-"}, {"\u2212", "-"},
    {"\u00a0", " "}, {"\u2007", " "}, {"\u2009", " "}, {"\u202f", " "},
    {"\u2018", "'"}, {"\u2019", "'"}, {"\u201c", "\""}, {"\u201d", "\""},
    {"\u00ad", ""}, {"\u200b", ""}, {"\u200e", ""}, {"\u200f", ""}, {"\u2060", ""},
};

const char *thenar_plain(const char *text) {
    const size_t count = sizeof forms / sizeof *forms;
    char *plain = calloc(strlen(text) + 1, 1), *end = plain;
    while (*text) {
        size_t i = 0;
        while (i < count && strncmp(text, forms[i].fancy, strlen(forms[i].fancy)) != 0) i++;
        if (i == count) {
            *end++ = *text++;
        } else {
            if (*forms[i].plain) *end++ = *forms[i].plain;
            text += strlen(forms[i].fancy);
        }
    }
    return plain;
}

bool thenar_is_named(const thenar_element *element, const char *name) {
    const char *wanted = thenar_plain(name);
    for (size_t i = 0; i < element->labels.count; i++)
        if (strcasecmp(thenar_plain(element->labels.items[i].text), wanted) == 0) return true;
    return false;
}

bool thenar_is(const thenar_element *element, const char *state) {
    if (strcmp(state, "on") == 0) state = "checked";
    if (strcmp(state, "off") == 0) state = "unchecked";
    for (size_t i = 0; i < element->states.count; i++)
        if (strcmp(element->states.items[i].text, state) == 0) return true;
    return false;
}

bool thenar_is_partial(const thenar_element *element) {
    for (size_t i = 0; i < element->extra.count; i++)
        if (strcmp(element->extra.items[i].key.text, "match") == 0)
            return strcmp(element->extra.items[i].value.text, "partial") == 0;
    return false;
}

/* The colon, comma or bracket that follows a key or a value. */
static const char *end_of(const char *json) {
    bool in_string = false;
    for (int depth = 0; *json; json++) {
        if (*json == '"') in_string = !in_string;
        else if (in_string) json += *json == '\\' && json[1];
        else if (depth == 0 && strchr(":,]}", *json)) break;
        else depth += (*json == '[' || *json == '{') - (*json == ']' || *json == '}');
    }
    return json;
}

/* The host writes no spaces, and \u only for control characters. */
static const char *value_of(const char *json, const char *end) {
    if (*json != '"') return thenar_format("%.*s", (int)(end - json), json);
    static const char letters[] = "bfnrt";
    char *text = calloc((size_t)(end - json), 1), *next = text;
    while (++json < end - 1) {
        if (*json != '\\') {
            *next++ = *json;
        } else if (*++json == 'u') {
            *next++ = (char)strtol(thenar_format("%.4s", json + 1), NULL, 16);
            json += 4;
        } else {
            const char *letter = strchr(letters, *json);
            *next++ = letter ? "\b\f\n\r\t"[letter - letters] : *json;
        }
    }
    return text;
}

const char *thenar_field(const char *json, const char *name) {
    while (json && (*json == '{' || *json == ',')) {
        const char *key = json + 1, *colon = end_of(key);
        if (*colon != ':') break;
        json = end_of(colon + 1);
        if (strcmp(value_of(key, colon), name) == 0) return value_of(colon + 1, json);
    }
    return NULL;
}
