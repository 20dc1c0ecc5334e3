// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/templates/regex.h"

#include "core/base/memory.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MOST_HEAP_KIB = 1 << 16 };

struct sfit_regex {
  pcre2_code *code;
  pcre2_match_context *limits;
  char text[]; // as the user wrote it
};

// Wapiti's classes, widened from ASCII to Unicode. A capital names the complement.
static const char class_letters[] = "adlpsuwADLPSUW";
static const char *const classes[] = {"\\p{L}", "\\p{Nd}", "\\p{Ll}",      "\\p{P}\\p{S}",
                                      "\\s",    "\\p{Lu}", "\\p{L}\\p{Nd}"};

static void add_literal(char byte, sfit_buffer *pcre) {
  sfit_buffer_add(pcre, "\\", strchr("\\^$.[]|()?*+{}", byte) != NULL);
  sfit_buffer_add(pcre, &byte, 1);
}

// In Wapiti only . ? * and \ are special, with ^ at the start and $ at the end. Its * takes as few
// characters as it can. False if a * or ? has nothing to repeat.
static bool translate(sfit_span text, sfit_buffer *pcre) {
  bool repeatable = false;
  for (size_t i = 0; i < text.length; i++) {
    const char byte = text.text[i];
    const bool last = i + 1 == text.length;
    const bool repeats = byte == '*' || byte == '?';
    const bool anchors = (byte == '^' && i == 0) || (byte == '$' && last);
    if (repeats && !repeatable) {
      return false;
    }
    repeatable = !repeats && !anchors;
    if (repeats || anchors || byte == '.') {
      sfit_buffer_print(pcre, "%c%s", byte, byte == '*' ? "?" : "");
      continue;
    }
    i += byte == '\\' && !last;
    const char *letter = byte == '\\' ? strchr(class_letters, text.text[i]) : NULL;
    if (letter == NULL) {
      add_literal(text.text[i], pcre);
      continue;
    }
    const size_t index = (size_t)(letter - class_letters);
    sfit_buffer_print(pcre, "[%s%s]", index >= SFIT_COUNT_OF(classes) ? "^" : "",
                      classes[index % SFIT_COUNT_OF(classes)]);
  }
  return true;
}

char sfit_regex_plain_operator(sfit_span text) {
  for (size_t i = 0; i < text.length; i += text.text[i] == '\\' ? 2 : 1) {
    if (strchr("+|([{", text.text[i]) != NULL) {
      return text.text[i];
    }
  }
  return 0;
}

static sfit_status compile(sfit_regex *regex, sfit_span pattern, sfit_place place,
                           sfit_error *error) {
  int code = 0;
  size_t offset = 0;
  regex->code =
      pcre2_compile((PCRE2_SPTR)pattern.text, pattern.length,
                    PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C, &code, &offset, NULL);
  if (regex->code == NULL && code != PCRE2_ERROR_HEAP_FAILED) {
    PCRE2_UCHAR cause[160];
    pcre2_get_error_message(code, cause, sizeof cause);
    return SFIT_REFUSE(error, place, "\"%.80s\" is no regular expression: %s; correct it",
                       regex->text, (const char *)cause);
  }
  regex->limits = pcre2_match_context_create(NULL);
  if (regex->code == NULL || regex->limits == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  pcre2_set_match_limit(regex->limits, SFIT_MAX_MATCH_STEPS);
  pcre2_set_heap_limit(regex->limits, MOST_HEAP_KIB);
  return SFIT_OK;
}

static sfit_status compile_wapiti(sfit_regex *regex, sfit_span text, sfit_place place,
                                  sfit_error *error) {
  sfit_buffer pcre = {0};
  sfit_status status =
      translate(text, &pcre)
          ? sfit_buffer_status(&pcre, error)
          : SFIT_REFUSE(error, place,
                        "in \"%.80s\", a * or ? follows no character; put \\ before it, or for "
                        "PCRE2's syntax use %%test or %%match",
                        regex->text);
  if (status == SFIT_OK) {
    status = compile(regex, (sfit_span){sfit_buffer_text(&pcre), pcre.length}, place, error);
  }
  sfit_buffer_free(&pcre);
  return status;
}

sfit_status sfit_regex_compile(sfit_span text, bool wapiti, sfit_place place, sfit_regex **regex,
                               sfit_error *error) {
  *regex = sfit_allocate(1, sizeof **regex + text.length + 1);
  if (*regex == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  memcpy((*regex)->text, text.text, text.length);
  const sfit_status status =
      wapiti ? compile_wapiti(*regex, text, place, error) : compile(*regex, text, place, error);
  if (status != SFIT_OK) {
    sfit_regex_free(*regex);
    *regex = NULL;
  }
  return status;
}

void sfit_regex_free(sfit_regex *regex) {
  if (regex != NULL) {
    pcre2_code_free(regex->code);
    pcre2_match_context_free(regex->limits);
    free(regex);
  }
}

sfit_status sfit_regex_find(const sfit_regex *regex, sfit_span text, sfit_place place,
                            sfit_span *match, sfit_error *error) {
  pcre2_match_data *found = pcre2_match_data_create(1, NULL);
  const int result = found != NULL ? pcre2_match(regex->code, (PCRE2_SPTR)text.text, text.length, 0,
                                                 0, found, regex->limits)
                                   : PCRE2_ERROR_NOMEMORY;
  *match = (sfit_span){0};
  if (result >= 0) {
    const size_t *ends = pcre2_get_ovector_pointer(found);
    *match = (sfit_span){text.text + ends[0], ends[1] - sfit_min(ends[0], ends[1])};
  }
  pcre2_match_data_free(found);
  if (result >= 0 || result == PCRE2_ERROR_NOMATCH) {
    return SFIT_OK;
  }
  if (result == PCRE2_ERROR_NOMEMORY) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  PCRE2_UCHAR cause[160];
  pcre2_get_error_message(result, cause, sizeof cause);
  return SFIT_REFUSE(error, place,
                     "the regular expression \"%.80s\" gave up on '%.*s': %s; simplify it",
                     regex->text, SFIT_SHOWN(text), (const char *)cause);
}
