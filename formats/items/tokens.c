// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/items/tokens.h"

typedef struct gathering {
  sfit_templates templates; // compiled only to be checked where the user wrote them
  sfit_value *kept;
  bool any; // a line was neither blank nor a comment
} gathering;

// Numbers in brackets that follow no `%name` are a macro with a slip in it, such as `%[0,1]` or
// `x[0,1]`, unless they end a name, as in `Uw[0,1]:`. Models keep any such line, so the compiler
// lets it pass.
static sfit_status check_brackets(sfit_span line, sfit_place place, sfit_error *error) {
  for (size_t i = 1; i < line.length; i++) {
    if (line.text[i] != '[') {
      i += sfit_max(sfit_quoted_length(sfit_span_from(line, i)), 1) - 1;
      continue;
    }
    size_t name = i;
    while (name > 1 && strchr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.",
                              line.text[name - 1]) != NULL) {
      name--;
    }
    size_t end = i + 1;
    while (end < line.length && strchr("0123456789+-, ", line.text[end]) != NULL) {
      end++;
    }
    const bool marked = line.text[name - 1] == '%';
    const bool pair = memchr(line.text + i, ',', end - i) != NULL;
    const bool names = end + 1 < line.length && strchr(":=", line.text[end + 1]) != NULL;
    if (marked ? name == i : pair && !names) {
      const sfit_span shown = {line.text + name - marked,
                               sfit_min(end + 1, line.length) - name + marked};
      place.column += place.column > 0 ? sfit_span_column(line, shown.text) - 1 : 0;
      return SFIT_REFUSE(error, place, "'%.*s' is no macro; write one as %%x[row,column]",
                         SFIT_SHOWN(shown));
    }
  }
  return SFIT_OK;
}

// A # inside a word or a pattern starts no comment, since CRF++ lets it join two macros.
static sfit_span drop_comment(sfit_span line) {
  for (size_t i = 0; i < line.length;
       i += sfit_max(sfit_quoted_length(sfit_span_from(line, i)), 1)) {
    if (line.text[i] == '#' && (i == 0 || sfit_is_space(line.text[i - 1]))) {
      return sfit_span_trim((sfit_span){line.text, i});
    }
  }
  return line;
}

static sfit_status gather_line(gathering *self, sfit_span line, sfit_place place,
                               sfit_error *error) {
  const sfit_span bare = drop_comment(sfit_span_trim_cell(line));
  if (bare.length == 0) {
    return SFIT_OK;
  }
  self->any = true;
  place.column += place.column > 0 ? (size_t)(bare.text - line.text) : 0;
  const size_t before = self->templates.count;
  SFIT_TRY(sfit_templates_add(&self->templates, bare, place, error));
  SFIT_TRY(check_brackets(bare, place, error));
  if (self->templates.count == before) {
    return SFIT_OK;
  }
  char *text = strndup(bare.text, bare.length);
  const sfit_status status =
      text != NULL ? sfit_entry_append(self->kept, text, error) : SFIT_OUT_OF_MEMORY(error);
  free(text);
  return status;
}

static sfit_status gather_text(gathering *self, const char *text, sfit_place place,
                               sfit_error *error) {
  for (sfit_span rest = sfit_span_of(text); rest.text != NULL;) {
    SFIT_TRY(gather_line(self, sfit_span_field(&rest, '\n'), place, error));
  }
  return SFIT_OK;
}

static sfit_status gather_lines(gathering *self, sfit_lines *lines, sfit_error *error) {
  for (;;) {
    sfit_line line;
    SFIT_TRY(sfit_lines_next(lines, &line, error));
    if (line.text == NULL) {
      return self->any ? SFIT_OK
                       : SFIT_REFUSE(error, ((sfit_place){sfit_lines_name(lines), 0, 0}),
                                     "this file holds no templates; write some, such as "
                                     "U0:%%x[0,0], or use features.preset");
    }
    const sfit_place place = {sfit_lines_name(lines), line.number, 1};
    SFIT_TRY(gather_line(self, line.composed, place, error));
  }
}

static sfit_status gather_file(gathering *self, const char *path, sfit_error *error) {
  sfit_lines *lines = NULL;
  SFIT_TRY(sfit_lines_open(path, NULL, &lines, error));
  const sfit_status status = gather_lines(self, lines, error);
  sfit_lines_close(lines);
  return status;
}

static sfit_status gather_list(gathering *self, const sfit_value *list, sfit_error *error) {
  for (size_t i = 0; i < sfit_entry_count(list); i++) {
    const sfit_value *entry = sfit_entry_at(list, i);
    if (entry->text == NULL) {
      return SFIT_REFUSE(error, entry->place,
                         "this is no template line; put each line of features.templates in quotes");
    }
    SFIT_TRY(gather_text(self, entry->text, entry->place, error));
  }
  return SFIT_OK;
}

static sfit_status gather_preset(gathering *self, const sfit_value *preset,
                                 const sfit_token_columns *columns, sfit_error *error) {
  const char *fitting = columns->arcs ? "arcs" : "words";
  if (strcmp(preset->text, fitting) != 0) {
    return SFIT_REFUSE(error, preset->place, "the preset '%s' does not fit a %s; use '%s'",
                       preset->text, columns->arcs ? "tree" : "sequence", fitting);
  }
  sfit_buffer lines = {0};
  sfit_preset_expand(fitting, self->templates.relations, columns->word, columns->tags,
                     columns->tag_count, &lines);
  if (!columns->arcs) {
    sfit_preset_add_resources(self->templates.resources, columns->word, &lines);
  }
  sfit_status status = sfit_buffer_status(&lines, error);
  if (status == SFIT_OK) {
    const sfit_place place = {preset->place.file, preset->place.line, 0};
    status = gather_text(self, sfit_buffer_text(&lines), place, error);
  }
  sfit_buffer_free(&lines);
  return status;
}

static sfit_status gather(gathering *self, sfit_value *features, const sfit_token_columns *columns,
                          sfit_error *error) {
  const sfit_value *templates = sfit_value_get(features, "templates");
  if (templates == NULL && columns->word == SFIT_NONE) {
    return SFIT_OK;
  }
  if (templates == NULL) {
    SFIT_TRY(sfit_entry_default(features, "preset", columns->arcs ? "arcs" : "words", error));
  } else if (templates->text != NULL) {
    SFIT_TRY(gather_file(self, templates->text, error));
  } else {
    SFIT_TRY(gather_list(self, templates, error));
  }
  const sfit_value *preset = sfit_value_get(features, "preset");
  return preset != NULL ? gather_preset(self, preset, columns, error) : SFIT_OK;
}

sfit_status sfit_tokens_keep(const sfit_schema_draft *draft, const sfit_token_columns *columns,
                             sfit_error *error) {
  gathering self = {
      .templates = {.arcs = columns->arcs,
                    .relations = sfit_entry_count(sfit_value_get(draft->data, "label")) > 1,
                    .width = columns->width,
                    .label_column = columns->label,
                    .resources = draft->resources}};
  SFIT_TRY(sfit_entry_open(draft->kept.features, "templates", SFIT_VALUE_LIST, &self.kept, error));
  sfit_status status = gather(&self, draft->features, columns, error);
  if (status == SFIT_OK && self.templates.relations &&
      (self.templates.sources >> SFIT_SOURCE_ITEM & 1U) == 0) {
    status =
        SFIT_REFUSE(error, sfit_value_place(draft->features, "templates"),
                    "the relations of a labelled tree need U templates, which describe a word; "
                    "add some, or set features.preset to arcs");
  }
  sfit_templates_free(&self.templates);
  return status;
}

sfit_status sfit_tokens_load(sfit_schema *schema, sfit_error *error) {
  const sfit_value *list = sfit_value_get(schema->kept.features, "templates");
  schema->templates =
      (sfit_templates){.arcs = schema->task->source == SFIT_SOURCE_ARC,
                       .relations = schema->task->roles == (SFIT_GOLD_HEAD | SFIT_GOLD_LABEL),
                       .width = schema->width,
                       .label_column = schema->label_column,
                       .resources = schema->resources};
  for (size_t i = 0; i < sfit_entry_count(list); i++) {
    const sfit_value *entry = sfit_entry_at(list, i);
    const char *line = entry->text != NULL ? entry->text : "";
    SFIT_TRY(sfit_templates_add(&schema->templates, sfit_span_of(line), entry->place, error));
  }
  return SFIT_OK;
}

void sfit_tokens_describe(const sfit_schema *schema, sfit_buffer *text) {
  const size_t count = schema->templates.count;
  sfit_buffer_print(text, "%zu template%s", count, count == 1 ? "" : "s");
}
