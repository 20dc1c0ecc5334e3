// SPDX-License-Identifier: GPL-3.0-or-later
// muParser does the parsing and the arithmetic. It is given the text with each operand replaced by
// v0, v1, ..., since it knows neither quoted names nor comparisons of text.
#include "core/base/expression.h"

#include "core/base/memory.h"
#include "core/base/names.h"
#include "core/base/number.h"

#include <math.h>
#include <muParserDLL.h>
#include <string.h>

#define FUNCTIONS                                                                                  \
  " abs sign floor ceil sqrt exp log ln log2 log10 min max sum avg sin cos tan asin acos atan "    \
  "sinh cosh tanh "
static const char SPACES[] = " \t\r\n";
static const char DIGITS[] = "0123456789";
static const char OPERATORS[] = "+-*/^<>=!&|?:(),";
static const char OUT_OF_PLACE[] =
    "an operator or a value is out of place; join names and numbers with + - * / ^, comparisons, "
    "&& or ||, and put a name with other characters between backticks";
enum { MOST_BYTES = 20000 }; // of the rewritten text; muParser's own limit

typedef struct rewriter {
  const char *text;
  const char *at;
  int depth; // of brackets
  sfit_place place;
  sfit_names operands; // each a name, or a name, a NUL and a text
  sfit_buffer operand;
  sfit_buffer result;
  sfit_error *error;
} rewriter;

typedef struct token {
  enum { OTHER, NAME, TEXT } kind;
  const char *text; // without its quotes
  size_t length;
  const char *next; // after it and any spaces; null if its quote is not closed
} token;

static sfit_status refuse(const rewriter *self, const char *fault) {
  return SFIT_REFUSE(self->error, self->place, "in the expression '%.200s': %s", self->text, fault);
}

static bool is_one_of(char character, const char *set) {
  return character != '\0' && strchr(set, character) != NULL;
}

static bool is_letter(char character) {
  const unsigned char byte = (unsigned char)character;
  return ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || byte == '_' || byte >= 0x80;
}

// A name, quoted text, a number, an operator that ends in =, or else one character.
static token read_token(const char *at) {
  token found = {.text = at};
  const char *end = at + (*at != '\0');
  if (is_one_of(*at, "`\"'")) {
    end = strchr(at + 1, *at);
    return end == NULL ? found
                       : (token){*at == '`' ? NAME : TEXT, at + 1, (size_t)(end - at - 1),
                                 end + 1 + strspn(end + 1, SPACES)};
  }
  if (is_letter(*at)) {
    found.kind = NAME;
    while (is_letter(*end) || *end == '.' || is_one_of(*end, DIGITS)) {
      end++;
    }
  } else if (is_one_of(*at, DIGITS) || *at == '.') {
    end += strspn(end, ".0123456789");
    if (is_one_of(*end, "eE")) {
      end += 1 + is_one_of(end[1], "+-");
      end += strspn(end, DIGITS);
    }
  } else if (is_one_of(*at, "=!<>") && at[1] == '=') {
    end++;
  }
  found.length = (size_t)(end - at);
  found.next = end + strspn(end, SPACES);
  return found;
}

// `text` is null for a number.
static uint32_t add_operand(rewriter *self, token name, const token *text) {
  sfit_buffer *operand = &self->operand;
  sfit_buffer_clear(operand);
  sfit_buffer_add(operand, name.text, name.length);
  if (text != NULL) {
    sfit_buffer_add(operand, "", 1);
    sfit_buffer_add(operand, text->text, text->length);
  }
  const uint32_t id = sfit_names_add(&self->operands, sfit_buffer_text(operand), operand->length);
  self->result.failed |= operand->failed || id == SFIT_NO_ID;
  return id;
}

// Takes NAME == TEXT or NAME != TEXT, either way round, if that comes next.
static sfit_status rewrite_text_comparison(rewriter *self, token first, bool *taken) {
  const bool equal = strncmp(first.next, "==", 2) == 0;
  if (first.kind == OTHER || (!equal && strncmp(first.next, "!=", 2) != 0)) {
    return SFIT_OK;
  }
  const token second = read_token(first.next + 2 + strspn(first.next + 2, SPACES));
  if (second.kind == OTHER || second.kind == first.kind) {
    return SFIT_OK;
  }
  const sfit_buffer *before = &self->result; // which has a space after each token
  if (is_one_of(*second.next, "+-*/^<>") ||
      (before->length > 1 && is_one_of(before->bytes[before->length - 2], "+-*/^<>="))) {
    return refuse(self, "text is mixed with arithmetic; put its comparison in brackets");
  }
  const uint32_t id =
      first.kind == NAME ? add_operand(self, first, &second) : add_operand(self, second, &first);
  sfit_buffer_print(&self->result, equal ? "v%u " : "(1-v%u) ", id);
  self->at = second.next;
  *taken = true;
  return SFIT_OK;
}

static sfit_status check_function(const rewriter *self, token name) {
  char word[16];
  sfit_format(word, sizeof word, " %.*s ", (int)sfit_min(name.length, 12), name.text);
  if (strstr(FUNCTIONS, word) != NULL) {
    return SFIT_OK;
  }
  return SFIT_REFUSE(self->error, self->place,
                     "in the expression '%.200s': '%.*s' is not a function; use one of%s",
                     self->text, (int)sfit_min(name.length, 80), name.text,
                     FUNCTIONS "or write * before the (");
}

static sfit_status rewrite_token(rewriter *self) {
  const token next = read_token(self->at);
  if (next.next == NULL) {
    return refuse(self, "a quote is not closed; close it");
  }
  bool taken = false;
  SFIT_TRY(rewrite_text_comparison(self, next, &taken));
  if (taken) {
    return SFIT_OK;
  }
  const char first = *self->at;
  self->at = next.next;
  self->depth += (first == '(') - (first == ')');
  if (next.kind == TEXT) {
    return refuse(self, "quoted text can only be compared with a name, by == or !=; a name with "
                        "other characters goes between backticks");
  }
  if (next.kind == OTHER && first != '.' && !is_one_of(first, DIGITS) &&
      !is_one_of(first, OPERATORS)) {
    return refuse(self, OUT_OF_PLACE); // muParser would skip a control character
  }
  if (first == '=' && next.length == 1) {
    return refuse(self, "= compares nothing; write ==");
  }
  if (first == ',' && self->depth == 0) {
    return refuse(self, "a comma stands outside a function; write decimals with a point");
  }
  if (next.kind == NAME && (first == '`' || *next.next != '(')) {
    sfit_buffer_print(&self->result, "v%u ", add_operand(self, next, NULL));
    return SFIT_OK;
  }
  sfit_buffer_add(&self->result, next.text, next.length);
  // muParser wants a function's bracket at once, and && or || in one piece.
  const bool joined = next.kind == NAME || (is_one_of(first, "&|") && next.text[1] == first);
  sfit_buffer_add_text(&self->result, joined ? "" : " ");
  return next.kind == NAME ? check_function(self, next) : SFIT_OK;
}

// By muParser's code, since its own messages name the rewritten operands.
static const char *fault_of(int code) {
  enum { EARLY_END = 2, MISSING_BRACKET = 11, MANY = 14, FEW = 15, EMPTY = 25, NO_ELSE = 33 };
  switch (code) {
  case EARLY_END:
  case EMPTY:
    return "it ends too soon; complete it";
  case MISSING_BRACKET:
    return "a bracket is not closed; close it";
  case MANY:
  case FEW:
    return "a function has the wrong number of arguments; correct them";
  case NO_ELSE:
    return "a ? has no : after it; write CONDITION ? A : B";
  default:
    return OUT_OF_PLACE;
  }
}

static sfit_status compile(rewriter *self, sfit_expression *expression) {
  const sfit_names *names = &self->operands;
  SFIT_TRY(sfit_buffer_status(&self->result, self->error));
  expression->count = names->count;
  expression->operands = sfit_allocate(names->count, sizeof *expression->operands);
  expression->values = sfit_allocate(names->count, sizeof *expression->values);
  expression->spellings = sfit_allocate(names->text.length, 1);
  if (expression->operands == NULL || expression->values == NULL || expression->spellings == NULL) {
    return SFIT_OUT_OF_MEMORY(self->error);
  }
  memcpy(expression->spellings, sfit_buffer_text(&names->text), names->text.length);
  // muParser ends the process if memory runs out, so first see that it has more than it needs.
  void *room = sfit_allocate(self->result.length + 512, 512);
  if (room == NULL) {
    return SFIT_OUT_OF_MEMORY(self->error);
  }
  free(room);
  void *parser = expression->parser = mupCreate(muBASETYPE_FLOAT);
  mupDefineFun1(parser, "floor", floor, true);
  mupDefineFun1(parser, "ceil", ceil, true);
  for (size_t i = 0; i < names->count; i++) {
    const char *name = expression->spellings + names->starts[i];
    const size_t length = strlen(name);
    expression->operands[i] = (sfit_expression_input){
        name, length < sfit_names_length(names, i) ? name + length + 1 : NULL};
    char variable[24];
    sfit_format(variable, sizeof variable, "v%zu", i);
    mupDefineVar(parser, variable, &expression->values[i]);
  }
  mupSetExpr(parser, sfit_buffer_text(&self->result));
  if (!mupError(parser)) {
    mupEval(parser); // which is what parses
    if (!mupError(parser)) {
      return SFIT_OK;
    }
  }
  return refuse(self, fault_of(mupGetErrorCode(parser)));
}

sfit_status sfit_expression_create(const char *text, sfit_place place, sfit_expression *expression,
                                   sfit_error *error) {
  *expression = (sfit_expression){0};
  rewriter self = {.text = text, .at = text + strspn(text, SPACES), .place = place, .error = error};
  sfit_status status = SFIT_OK;
  while (status == SFIT_OK && *self.at != '\0') {
    status = rewrite_token(&self);
    if (status == SFIT_OK && self.result.length >= MOST_BYTES) {
      status = refuse(&self, "it is too long; split it");
    }
  }
  if (status == SFIT_OK) {
    status = compile(&self, expression);
  }
  if (status != SFIT_OK) {
    sfit_expression_free(expression);
  }
  sfit_names_free(&self.operands);
  sfit_buffer_free(&self.operand);
  sfit_buffer_free(&self.result);
  return status;
}

double sfit_expression_evaluate(const sfit_expression *expression) {
  return mupEval(expression->parser);
}

void sfit_expression_free(sfit_expression *expression) {
  if (expression == NULL) {
    return;
  }
  if (expression->parser != NULL) {
    mupRelease(expression->parser);
  }
  free(expression->operands);
  free(expression->values);
  free(expression->spellings);
  *expression = (sfit_expression){0};
}

// ---- Names with no value ----

typedef struct lexeme {
  const char *start;
  size_t piece_end; // if not 0, the lexemes from this one up to that one are replaced
} lexeme;

static bool is_at(const lexeme *lexemes, size_t i, const char *set) {
  return is_one_of(*lexemes[i].start, set);
}

// Moves over whole brackets from i, a step of 1 or -1 at a time, to the first of `stops` or an
// edge. Sets `compared` if it passes a comparison outside those brackets.
static size_t find_stop(const lexeme *lexemes, size_t i, int step, const char *stops,
                        bool *compared) {
  for (int depth = 0;;) {
    i = step > 0 ? i + 1 : i - 1;
    depth += step * (is_at(lexemes, i, "(") - is_at(lexemes, i, ")"));
    if (*lexemes[i].start == '\0' || depth < 0 || (depth == 0 && is_at(lexemes, i, stops))) {
      return i;
    }
    *compared |= depth == 0 && is_at(lexemes, i, "<>=!");
  }
}

// Marks the smallest piece around lexeme i that is only true or false: a comparison, or an operand
// that is used as one.
static void mark_test(lexeme *lexemes, size_t i) {
  for (size_t first = i, last = i;;) {
    bool test = false;
    const size_t before = find_stop(lexemes, first, -1, "&|?:,", &test);
    const size_t after = find_stop(lexemes, last, 1, "&|?:,", &test);
    test |= is_at(lexemes, before, "&|") || is_at(lexemes, after, "&|?");
    bool ignored = false;
    first = find_stop(lexemes, first, -1, "", &ignored);
    last = find_stop(lexemes, last, 1, "", &ignored);
    if (test || *lexemes[first].start == '\0') {
      lexemes[before + 1].piece_end = sfit_max(lexemes[before + 1].piece_end, after);
      return;
    }
  }
}

sfit_status sfit_expression_replace_tests(const char *text, const sfit_names *unknown,
                                          sfit_buffer *result, sfit_error *error) {
  lexeme *lexemes =
      sfit_allocate(strlen(text) + 2, sizeof *lexemes); // with an empty one at each end
  if (lexemes == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  size_t end = 1;
  lexemes[0].start = "";
  for (const char *at = text + strspn(text, SPACES); at != NULL && *at != '\0'; end++) {
    lexemes[end].start = at;
    at = read_token(at).next;
  }
  lexemes[end].start = text + strlen(text);
  for (size_t i = 1; i < end; i++) {
    const token name = read_token(lexemes[i].start);
    if (name.kind == NAME && *name.next != '(' &&
        sfit_names_find(unknown, name.text, name.length) != SFIT_NO_ID) {
      mark_test(lexemes, i);
    }
  }
  for (size_t i = 1; i < end; i = sfit_max(i + 1, lexemes[i].piece_end)) {
    if (lexemes[i].piece_end != 0) {
      sfit_buffer_print(result, "`(test %zu)` ", i);
    } else {
      sfit_buffer_add(result, lexemes[i].start, (size_t)(lexemes[i + 1].start - lexemes[i].start));
    }
  }
  free(lexemes);
  return sfit_buffer_status(result, error);
}
