// SPDX-License-Identifier: GPL-3.0-or-later
// The tree is built from libyaml's events, since its own loader keeps repeated keys, has no limits
// and lets aliases form cycles.
#include "experiment/config/yaml.h"

#include "core/base/memory.h"
#include "core/base/names.h"

#include <string.h>
#include <yaml.h>

// A list or map whose end has not come yet.
typedef struct open_node {
  sfit_value *node;
  sfit_value *key; // a map's key that waits for its value
  char *anchor;
} open_node;

typedef struct builder {
  const char *file;
  bool lines;
  open_node open[SFIT_YAML_MAX_DEPTH];
  size_t depth;
  sfit_names anchor_names;
  sfit_value *anchors; // a list with a copy of what each name stands for
  size_t tree_bytes;
  size_t documents;
  sfit_value *root;
  sfit_error *error;
} builder;

bool sfit_yaml_spells_null(const char *text) {
  static const char *const words[] = {"", "~", "null", "Null", "NULL"};
  for (size_t i = 0; i < SFIT_COUNT_OF(words); i++) {
    if (strcmp(text, words[i]) == 0) {
      return true;
    }
  }
  return false;
}

static sfit_place place_of(const builder *build, yaml_mark_t mark) {
  return build->lines ? (sfit_place){build->file, mark.line + 1, mark.column + 1}
                      : (sfit_place){.file = build->file};
}

static size_t length_of(const char *text) {
  return text != NULL ? strlen(text) : 0;
}

// Counts a value, about to stand at that depth, against the limits.
// NOLINTNEXTLINE(misc-no-recursion): bounded depth
static sfit_status charge(builder *build, const sfit_value *value, size_t depth, sfit_place place) {
  build->tree_bytes +=
      sizeof *value + length_of(value->text) + length_of(value->key) + length_of(build->file);
  if (build->tree_bytes > SFIT_YAML_MAX_TREE_BYTES) {
    return SFIT_REFUSE(build->error, place,
                       "with its aliases expanded this takes over %d MB; use fewer values",
                       SFIT_YAML_MAX_TREE_BYTES >> 20);
  }
  if (value->kind != SFIT_VALUE_SCALAR && depth >= SFIT_YAML_MAX_DEPTH) {
    return SFIT_REFUSE(build->error, place,
                       "lists and maps are nested over %d deep; check the brackets and indentation",
                       SFIT_YAML_MAX_DEPTH);
  }
  for (size_t i = 0; i < value->count; i++) {
    SFIT_TRY(charge(build, value->items[i], depth + 1, place));
  }
  return SFIT_OK;
}

static sfit_status remember(builder *build, const char *anchor, const sfit_value *value) {
  if (anchor == NULL) {
    return SFIT_OK;
  }
  SFIT_TRY(charge(build, value, 0, value->place));
  const uint32_t id = sfit_names_add(&build->anchor_names, anchor, strlen(anchor));
  sfit_value *copy = id != SFIT_NO_ID ? sfit_value_copy(value) : NULL;
  if (copy == NULL || id == build->anchors->count) {
    return sfit_value_append(build->anchors, copy, build->error);
  }
  sfit_value_free(build->anchors->items[id]);
  build->anchors->items[id] = copy;
  return SFIT_OK;
}

static bool has_dotted_merge(const char *key) {
  const char *last = strrchr(key, '.');
  return last != NULL &&
         (strncmp(key, "<<.", 3) == 0 || strstr(key, ".<<.") != NULL || strcmp(last, ".<<") == 0);
}

static sfit_status check_key(const builder *build, const sfit_value *map, const sfit_value *key) {
  if (key->kind != SFIT_VALUE_SCALAR || key->text == NULL) {
    return SFIT_REFUSE(build->error, key->place,
                       "a key must be a name; write 'key: value', and put odd text in quotes");
  }
  if (has_dotted_merge(key->text)) {
    return SFIT_REFUSE(build->error, key->place,
                       "'<<' cannot be part of a dotted key; write it alone, inside its map");
  }
  const sfit_value *first = sfit_value_get(map, key->text);
  if (first != NULL && build->lines) {
    return SFIT_REFUSE(build->error, key->place,
                       "key '%.200s' is also on line %zu; keep one of them", key->text,
                       first->key_place.line);
  }
  if (first != NULL) {
    return SFIT_REFUSE(build->error, key->place, "key '%.200s' is repeated; keep one", key->text);
  }
  return SFIT_OK;
}

// Takes `value` over, also when it fails.
static sfit_status put_entry(builder *build, sfit_value *map, const char *key, sfit_place key_place,
                             sfit_value *value) {
  if (map->count >= SFIT_YAML_MAX_KEYS) {
    sfit_value_free(value);
    return SFIT_REFUSE(build->error, map->place, "this map has over %d keys; use a list",
                       SFIT_YAML_MAX_KEYS);
  }
  if (value != NULL) {
    value->key_place.line = key_place.line;
    value->key_place.column = key_place.column;
  }
  return sfit_value_put(map, key, value, build->error);
}

// Gives a finished value to the node that is open. Takes it over, also when it fails.
static sfit_status attach(builder *build, sfit_value *value) {
  if (build->depth == 0) {
    build->root = value;
    return SFIT_OK;
  }
  open_node *parent = &build->open[build->depth - 1];
  if (parent->node->kind == SFIT_VALUE_LIST) {
    return sfit_value_append(parent->node, value, build->error);
  }
  if (parent->key == NULL) {
    parent->key = value;
    return check_key(build, parent->node, value);
  }
  const sfit_status status =
      put_entry(build, parent->node, parent->key->text, parent->key->place, value);
  sfit_value_free(parent->key);
  parent->key = NULL;
  return status;
}

// `<<: *other` adds the keys of other maps, where the map has none of that name.
static sfit_status merge(builder *build, sfit_value *map) {
  sfit_value *sources = sfit_value_get(map, "<<");
  if (sources == NULL) {
    return SFIT_OK;
  }
  const bool several = sources->kind == SFIT_VALUE_LIST;
  for (size_t s = 0; s < (several ? sources->count : 1); s++) {
    const sfit_value *source = several ? sources->items[s] : sources;
    if (source->kind != SFIT_VALUE_MAP) {
      return SFIT_REFUSE(build->error, source->place, "'<<' merges maps; give it an alias of one");
    }
    for (size_t i = 0; i < source->count; i++) {
      const sfit_value *entry = source->items[i];
      if (sfit_value_get(map, entry->key) == NULL) {
        SFIT_TRY(put_entry(build, map, entry->key, entry->key_place, sfit_value_copy(entry)));
      }
    }
  }
  sfit_value_remove(map, "<<");
  return SFIT_OK;
}

static sfit_status finish_value(builder *build, sfit_value *value, const char *anchor,
                                sfit_status status) {
  if (status == SFIT_OK) {
    status = remember(build, anchor, value);
  }
  if (status != SFIT_OK) {
    sfit_value_free(value);
    return status;
  }
  return attach(build, value);
}

static sfit_status check_tag(const builder *build, const yaml_char_t *tag, sfit_place place) {
  static const char standard[] = "tag:yaml.org,2002:";
  if (tag != NULL && strncmp((const char *)tag, standard, sizeof standard - 1) != 0) {
    return SFIT_REFUSE(build->error, place,
                       "'%.200s' is a YAML tag; put it in quotes if it is text", (const char *)tag);
  }
  return SFIT_OK;
}

static sfit_status add_scalar(builder *build, const yaml_event_t *event, sfit_place place) {
  const char *text = (const char *)event->data.scalar.value;
  SFIT_TRY(check_tag(build, event->data.scalar.tag, place));
  if (strlen(text) != event->data.scalar.length) {
    return SFIT_REFUSE(build->error, place, "this text holds a NUL character; remove it");
  }
  const bool null = event->data.scalar.plain_implicit && sfit_yaml_spells_null(text);
  sfit_value *value = sfit_value_create(SFIT_VALUE_SCALAR, null ? NULL : text, place);
  if (value == NULL) {
    return SFIT_OUT_OF_MEMORY(build->error);
  }
  return finish_value(build, value, (const char *)event->data.scalar.anchor,
                      charge(build, value, build->depth, place));
}

// An anchor counts once its value has ended, so no alias can stand inside what it names.
static sfit_status add_alias(builder *build, const char *anchor, sfit_place place) {
  const uint32_t id = sfit_names_find(&build->anchor_names, anchor, strlen(anchor));
  if (id == SFIT_NO_ID) {
    return SFIT_REFUSE(build->error, place,
                       "alias '*%s' follows no finished '&%s'; put it in quotes if it is text",
                       anchor, anchor);
  }
  SFIT_TRY(charge(build, build->anchors->items[id], build->depth, place));
  sfit_value *value = sfit_value_copy(build->anchors->items[id]);
  return value != NULL ? attach(build, value) : SFIT_OUT_OF_MEMORY(build->error);
}

static sfit_status open_collection(builder *build, sfit_value_kind kind, const yaml_char_t *anchor,
                                   const yaml_char_t *tag, sfit_place place) {
  SFIT_TRY(check_tag(build, tag, place));
  SFIT_TRY(charge(build, &(sfit_value){.kind = kind}, build->depth, place));
  open_node *open = &build->open[build->depth++];
  *open = (open_node){.node = sfit_value_create(kind, NULL, place),
                      .anchor = anchor != NULL ? strdup((const char *)anchor) : NULL};
  const bool made = open->node != NULL && (anchor == NULL || open->anchor != NULL);
  return made ? SFIT_OK : SFIT_OUT_OF_MEMORY(build->error);
}

static sfit_status close_collection(builder *build) {
  const open_node open = build->open[--build->depth];
  const sfit_status status = finish_value(build, open.node, open.anchor, merge(build, open.node));
  free(open.anchor);
  return status;
}

static sfit_status take_event(builder *build, const yaml_event_t *event) {
  const sfit_place place = place_of(build, event->start_mark);
  const bool empty = event->type == YAML_SCALAR_EVENT && event->data.scalar.length == 0;
  if (event->type == YAML_DOCUMENT_START_EVENT) {
    build->documents++;
    return SFIT_OK;
  }
  if (event->type == YAML_DOCUMENT_END_EVENT || event->type == YAML_STREAM_START_EVENT ||
      event->type == YAML_STREAM_END_EVENT || (build->documents > 1 && empty)) {
    return SFIT_OK; // a closing "---" opens a document that holds nothing
  }
  if (build->documents > 1) {
    return SFIT_REFUSE(build->error, place,
                       "a second YAML document starts here; keep one experiment in a file");
  }
  switch (event->type) {
  case YAML_SCALAR_EVENT:
    return add_scalar(build, event, place);
  case YAML_ALIAS_EVENT:
    return add_alias(build, (const char *)event->data.alias.anchor, place);
  case YAML_SEQUENCE_START_EVENT:
    return open_collection(build, SFIT_VALUE_LIST, event->data.sequence_start.anchor,
                           event->data.sequence_start.tag, place);
  case YAML_MAPPING_START_EVENT:
    return open_collection(build, SFIT_VALUE_MAP, event->data.mapping_start.anchor,
                           event->data.mapping_start.tag, place);
  default:
    return build->depth > 0 ? close_collection(build) : SFIT_OK;
  }
}

// What comes along when an experiment is copied from a web page. libyaml notices it lines later, if
// at all. Comments may hold anything.
static sfit_status check_pasting(const builder *build, const char *text, size_t length,
                                 size_t last_line) {
  yaml_mark_t mark = {0};
  bool comment = false;
  for (size_t i = 0; i < length && mark.line <= last_line; i++) {
    comment = text[i] == '#' || (comment && text[i] != '\n');
    if (mark.column == 0 && length - i >= 3 && memcmp(text + i, "```", 3) == 0) {
      return SFIT_REFUSE(build->error, place_of(build, mark),
                         "not valid YAML: this is a Markdown fence; remove the line");
    }
    if (!comment && length - i >= 2 && memcmp(text + i, "\u00a0", 2) == 0) {
      return SFIT_REFUSE(
          build->error, place_of(build, mark),
          "not valid YAML, and this is a no-break space; type a plain one in its place");
    }
    mark.line += text[i] == '\n';
    mark.column = text[i] == '\n' ? 0 : mark.column + ((text[i] & 0xc0) != 0x80);
  }
  return SFIT_OK;
}

static sfit_status refuse_syntax(const builder *build, const yaml_parser_t *parser,
                                 const char *text, size_t length) {
  if (parser->error == YAML_MEMORY_ERROR || parser->problem == NULL) {
    return SFIT_OUT_OF_MEMORY(build->error);
  }
  if (parser->error == YAML_READER_ERROR) { // it comes with a byte offset alone
    yaml_mark_t mark = {0};
    for (size_t i = 0; i < sfit_min(parser->problem_offset, length); i++) {
      mark.line += text[i] == '\n';
      mark.column = text[i] == '\n' ? 0 : mark.column + 1;
    }
    return SFIT_REFUSE(build->error, place_of(build, mark), "%s; save the file as UTF-8 text",
                       parser->problem);
  }
  SFIT_TRY(check_pasting(build, text, length, parser->problem_mark.line));
  const char *cure = "check the indentation and brackets, and quote text that has symbols in it";
  if (strstr(parser->problem, "escape") != NULL || strstr(parser->problem, "hexdecimal") != NULL) {
    cure = "put text that has a backslash in single quotes";
  } else if (strstr(parser->problem, "cannot start any token") != NULL ||
             strstr(parser->problem, "tab") != NULL) {
    cure = "indent with spaces, not tabs, and quote text that starts with a symbol";
  }
  return SFIT_REFUSE(build->error, place_of(build, parser->problem_mark),
                     "not valid YAML: %s%s%s; %s", parser->problem,
                     parser->context != NULL ? " " : "",
                     parser->context != NULL ? parser->context : "", cure);
}

static sfit_status build_tree(builder *build, yaml_parser_t *parser, const char *text,
                              size_t length) {
  yaml_parser_set_input_string(parser, (const unsigned char *)text, length);
  for (bool ended = false; !ended;) {
    yaml_event_t event;
    if (!yaml_parser_parse(parser, &event)) {
      return refuse_syntax(build, parser, text, length);
    }
    const sfit_status status = take_event(build, &event);
    ended = event.type == YAML_STREAM_END_EVENT;
    yaml_event_delete(&event);
    SFIT_TRY(status);
  }
  if (build->root == NULL) {
    build->root = sfit_value_create(SFIT_VALUE_SCALAR, NULL, (sfit_place){.file = build->file});
  }
  return build->root != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(build->error);
}

sfit_status sfit_yaml_parse(const char *text, size_t length, const char *file, bool lines,
                            sfit_value **value, sfit_error *error) {
  *value = NULL;
  if (length > SFIT_YAML_MAX_BYTES) {
    return SFIT_REFUSE(error, (sfit_place){.file = file},
                       "an experiment has at most %d MB; is this a data file?",
                       SFIT_YAML_MAX_BYTES >> 20);
  }
  yaml_parser_t parser;
  if (!yaml_parser_initialize(&parser)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  sfit_value anchors = {.kind = SFIT_VALUE_LIST};
  builder build = {.file = file, .lines = lines, .anchors = &anchors, .error = error};
  const sfit_status status = build_tree(&build, &parser, text, length);
  yaml_parser_delete(&parser);
  for (size_t d = 0; d < build.depth; d++) {
    sfit_value_free(build.open[d].node);
    sfit_value_free(build.open[d].key);
    free(build.open[d].anchor);
  }
  for (size_t i = 0; i < anchors.count; i++) {
    sfit_value_free(anchors.items[i]);
  }
  free(anchors.items);
  sfit_names_free(&build.anchor_names);
  if (status != SFIT_OK) {
    sfit_value_free(build.root);
    return status;
  }
  *value = build.root;
  return SFIT_OK;
}
