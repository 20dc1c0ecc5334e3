// SPDX-License-Identifier: GPL-3.0-or-later
// Ready templates. In their text, @ stands for the column of words and $ for a column of tags.
#include "core/base/memory.h"
#include "formats/schema.h"
#include "formats/templates/templates.h"

typedef struct recipe {
  sfit_preset_info info;
  const char *for_words;
  const char *for_tags; // repeated for each column of tags
  size_t typical_word;
  size_t typical_tag;
  const char *relations_for_words; // added for a labelled tree
  const char *relations_for_tags;
} recipe;

static const recipe presets[] = {
    {{"words", "for sequences: each word with its affixes, shape and neighbours, any other "
               "columns as tags, and any vectors, maps and lexicons"},
     "Ubias\n"
     "Uword:%x[0,@]\n"
     "Ulower:%lower[0,@]\n"
     "Ulower-2:%lower[-2,@]\n"
     "Ulower-1:%lower[-1,@]\n"
     "Ulower+1:%lower[1,@]\n"
     "Ulower+2:%lower[2,@]\n"
     "Upair-1:%lower[-1,@]/%lower[0,@]\n"
     "Upair+1:%lower[0,@]/%lower[1,@]\n"
     "Uprefix1:%prefix[0,@,1]\n"
     "Uprefix2:%prefix[0,@,2]\n"
     "Uprefix3:%prefix[0,@,3]\n"
     "Uprefix4:%prefix[0,@,4]\n"
     "Usuffix1:%suffix[0,@,1]\n"
     "Usuffix2:%suffix[0,@,2]\n"
     "Usuffix3:%suffix[0,@,3]\n"
     "Usuffix4:%suffix[0,@,4]\n"
     "Ushape:%shape[0,@]\n"
     "Ushape-1:%shape[-1,@]\n"
     "Ushape+1:%shape[1,@]\n"
     "Ushapes:%shape[-1,@]/%shape[0,@]/%shape[1,@]\n",
     "Utag$:%x[0,$]\n"
     "Utag$-1:%x[-1,$]\n"
     "Utag$+1:%x[1,$]\n"
     "Utags$-1:%x[-1,$]/%x[0,$]\n"
     "Utags$+1:%x[0,$]/%x[1,$]\n",
     0,
     1,
     "",
     ""},
    {{"arcs", "for trees: the words and tags of head and dependent, the tags around and between "
              "them, direction and distance; the U lines are for the relations of a labelled tree"},
     "Adistance:%distance[]\n"
     "Aword>word:%head.lower[0,@]>%lower[0,@]/%direction[]\n"
     "Aword>:%head.lower[0,@]/%distance[]\n"
     "A>word:%lower[0,@]/%distance[]\n",
     "Atag>:%head.x[0,$]/%distance[]\n"
     "A>tag:%x[0,$]/%distance[]\n"
     "Atag>tag:%head.x[0,$]>%x[0,$]/%direction[]\n"
     "Atag>tag,far:%head.x[0,$]>%x[0,$]/%distance[]\n"
     "Aword>tag:%head.lower[0,@]>%x[0,$]/%direction[]\n"
     "Atag>word:%head.x[0,$]>%lower[0,@]/%direction[]\n"
     "Atag>word,far:%head.x[0,$]>%lower[0,@]/%distance[]\n"
     "Asuffix>tag:%head.x[0,$]/%head.suffix[0,@,2]>%x[0,$]/%direction[]\n"
     "Atag>suffix:%head.x[0,$]>%x[0,$]/%suffix[0,@,2]/%direction[]\n"
     "Ahead-1:%head.x[-1,$]/%head.x[0,$]>%x[0,$]/%direction[]\n"
     "Ahead+1:%head.x[0,$]/%head.x[1,$]>%x[0,$]/%direction[]\n"
     "Adependent-1:%head.x[0,$]>%x[-1,$]/%x[0,$]/%direction[]\n"
     "Adependent+1:%head.x[0,$]>%x[0,$]/%x[1,$]/%direction[]\n"
     "Aaround--:%head.x[-1,$]/%head.x[0,$]>%x[-1,$]/%x[0,$]/%direction[]\n"
     "Aaround-+:%head.x[-1,$]/%head.x[0,$]>%x[0,$]/%x[1,$]/%direction[]\n"
     "Aaround+-:%head.x[0,$]/%head.x[1,$]>%x[-1,$]/%x[0,$]/%direction[]\n"
     "Aaround++:%head.x[0,$]/%head.x[1,$]>%x[0,$]/%x[1,$]/%direction[]\n"
     "Abetween:%head.x[0,$]>%between[$]>%x[0,$]/%direction[]\n",
     1,
     3,
     "Ubias\n"
     "Uword:%lower[0,@]\n"
     "Uword-1:%lower[-1,@]\n"
     "Uword+1:%lower[1,@]\n"
     "Usuffix2:%suffix[0,@,2]\n"
     "Usuffix3:%suffix[0,@,3]\n",
     "Utag:%x[0,$]\n"
     "Uword,tag:%lower[0,@]/%x[0,$]\n"
     "Utags-1:%x[-1,$]/%x[0,$]\n"
     "Utags+1:%x[0,$]/%x[1,$]\n"
     "Utags-2:%x[-2,$]/%x[-1,$]/%x[0,$]\n"
     "Utags+2:%x[0,$]/%x[1,$]/%x[2,$]\n"
     "Utags,around:%x[-1,$]/%x[0,$]/%x[1,$]\n"
     "Uword-1,tag:%lower[-1,@]/%x[0,$]\n"
     "Uword-2,tag:%lower[-2,@]/%x[0,$]\n"
     "Uword+1,tag:%x[0,$]/%lower[1,@]\n"},
};

static void substitute(const char *text, size_t word_column, size_t tag_column,
                       sfit_buffer *lines) {
  for (; *text != '\0'; text++) {
    if (*text == '@' || *text == '$') {
      sfit_buffer_print(lines, "%zu", *text == '@' ? word_column : tag_column);
    } else {
      sfit_buffer_add(lines, text, 1);
    }
  }
}

static const recipe *find_preset(const char *name) {
  size_t i = 0;
  while (i + 1 < SFIT_COUNT_OF(presets) && strcmp(presets[i].info.name, name) != 0) {
    i++;
  }
  return &presets[i];
}

void sfit_preset_expand(const char *name, bool relations, size_t word_column,
                        const size_t *tag_columns, size_t tag_count, sfit_buffer *lines) {
  const recipe *found = find_preset(name);
  substitute(found->for_words, word_column, 0, lines);
  for (size_t t = 0; t < tag_count; t++) {
    substitute(found->for_tags, word_column, tag_columns[t], lines);
    substitute(relations ? found->relations_for_tags : "", word_column, tag_columns[t], lines);
  }
  substitute(relations ? found->relations_for_words : "", word_column, 0, lines);
}

void sfit_preset_add_resources(const sfit_resources *resources, size_t word_column,
                               sfit_buffer *lines) {
  static const char *const macros[SFIT_RESOURCE_KINDS] = {"vector", "map", "lexicon"};
  static const char *const offsets[] = {"-1", "", "+1"};
  for (size_t i = 0; resources != NULL && i < resources->count; i++) {
    const sfit_resource *resource = &resources->items[i];
    const char *macro = macros[resource->kind];
    for (int o = -1; o <= 1; o++) {
      sfit_buffer_print(lines, "U%s%s.%s:%%%s[%d,%zu,%s]\n", macro, offsets[o + 1], resource->name,
                        macro, o, word_column, resource->name);
    }
  }
}

const sfit_preset_info *sfit_preset_at(size_t index) {
  return index < SFIT_COUNT_OF(presets) ? &presets[index].info : NULL;
}

void sfit_preset_print(const sfit_preset_info *preset, sfit_buffer *lines) {
  const recipe *found = find_preset(preset->name);
  sfit_preset_expand(preset->name, true, found->typical_word, &found->typical_tag, 1, lines);
}
