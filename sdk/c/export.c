/* The component's one export: the skill's input, its output and its failures. */
#include <stdlib.h>
#include <string.h>

#include "thenar.h"

static const char *input = "{}";
static char *output;
static size_t output_length;

static thenar_string string(const char *text) {
    return (thenar_string){text, strlen(text)};
}

/* The host puts what it gives here. One more byte makes each string end in a zero. */
__attribute__((export_name("cabi_realloc"))) void *cabi_realloc(void *old, size_t had, size_t alignment, size_t size) {
    (void)alignment;
    char *memory = calloc(size + 1, 1);
    if (!memory) abort();
    if (had) memcpy(memory, old, had < size ? had : size);
    return memory;
}

const char *thenar_input(const char *name) {
    return thenar_field(input, name);
}

void thenar_output_json(const char *name, const char *json) {
    const char *field = thenar_format("%s%s:%s", output ? "," : "", thenar_json(name), json);
    output = realloc(output, output_length + strlen(field) + 1);
    strcpy(output + output_length, field);
    output_length += strlen(field);
}

void thenar_output(const char *name, const char *text) {
    thenar_output_json(name, thenar_json(text));
}

thenar_result thenar_fail(const char *code, const char *message) {
    thenar_failure failure = {string(code), string(message), string(""), string(""), string(""), {NULL, 0}};
    return memcpy(malloc(sizeof failure), &failure, sizeof failure);
}

thenar_result thenar_no_such_skill(const char *skill) {
    return thenar_fail("SKILL_FAILED", thenar_format("%s is in skill.toml, but thenar_run does not know it", skill));
}

thenar_result thenar_at(thenar_result failure, const char *file, int line, const char *function) {
    bool traced = failure->extra.count > 0 && strcmp(failure->extra.items->key.text, "stack") == 0;
    const char *inner = traced ? failure->extra.items->value.text : "";
    thenar_fact *stack = malloc(sizeof *stack);
    *stack = (thenar_fact){string("stack"), string(thenar_format("%s%s:%d in %s\n", inner, file, line, function))};
    thenar_failure *placed = memcpy(malloc(sizeof *placed), failure, sizeof *placed);
    placed->extra = (thenar_extra){stack, 1};
    return placed;
}

__attribute__((export_name("run"))) void *thenar_export(const char *skill, size_t skill_length, const char *json, size_t length) {
    static struct {
        bool failed;
        union { thenar_string output; thenar_failure failure; } value;
    } reply;
    (void)skill_length;
    if (length) input = json;
    thenar_result failure = thenar_run(skill);
    reply.failed = failure != NULL;
    if (failure) reply.value.failure = *failure;
    else reply.value.output = string(thenar_format("{%s}", output ? output : ""));
    return &reply;
}
