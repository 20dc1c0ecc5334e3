// SPDX-License-Identifier: GPL-3.0-or-later
// The list of built-in structures, and how a config's `structure` section picks one.
#include "structures/structures.h"

#include "core/base/memory.h"
#include "core/base/options.h"
#include "structures/chain/recoded.h"

#include <string.h>

// `enumerate` stands for the structure that `of` names, so it has no operations of its own.
#define ENUMERATE(its_task, usual)                                                                 \
  &(const sfit_structure) {                                                                        \
    .size = sizeof(sfit_structure), .name = "enumerate", .task = (its_task),                       \
    .help = "another structure's outputs, summed one by one", .option_size = sizeof(sfit_option),  \
    .options = (const sfit_option[]) {                                                             \
      {.name = "of",                                                                               \
       .type = SFIT_OPTION_TEXT,                                                                   \
       .fallback = (usual),                                                                        \
       .help = "the structure whose outputs are listed; its options go beside this one"},          \
          {0},                                                                                     \
    }                                                                                              \
  }

// One line for each descriptor.
#define DESCRIPTORS(X)                                                                             \
  X(sfit_chain_sequence)                                                                           \
  X(sfit_independent_sequence)                                                                     \
  X(sfit_independent_label_set)                                                                    \
  X(sfit_independent_tree)                                                                         \
  X(sfit_chain_label_set)                                                                          \
  X(sfit_pairwise)                                                                                 \
  X(sfit_semi_markov)                                                                              \
  X(sfit_spanning_tree)                                                                            \
  X(sfit_spanning_labelled_tree)                                                                   \
  X(sfit_projective_tree)                                                                          \
  X(sfit_projective_labelled_tree)                                                                 \
  X(sfit_independent_labelled_tree)                                                                \
  X(sfit_powerset)                                                                                 \
  X(sfit_choice)                                                                                   \
  X(sfit_subset_structure)                                                                         \
  X(sfit_ordinal)                                                                                  \
  X(sfit_plackett_luce)

#define DECLARE(descriptor) extern const sfit_structure descriptor;
#define ADDRESS(descriptor) &(descriptor),
DESCRIPTORS(DECLARE)

static const sfit_structure *const built_in[] = {
    DESCRIPTORS(ADDRESS) ENUMERATE(SFIT_TASK_SEQUENCE, "chain"),
    ENUMERATE(SFIT_TASK_LABEL_SET, "pairwise"),
    ENUMERATE(SFIT_TASK_TREE, "spanning_tree"),
    ENUMERATE(SFIT_TASK_LABELLED_TREE, "spanning_tree"),
    ENUMERATE(SFIT_TASK_SUBSET, "subset"),
    ENUMERATE(SFIT_TASK_ORDINAL, "ordinal"),
};

const sfit_structure *sfit_catalog_at(const sfit_catalog *catalog, size_t index) {
  if (index < SFIT_COUNT_OF(built_in)) {
    return built_in[index];
  }
  index -= SFIT_COUNT_OF(built_in);
  return catalog != NULL && index < catalog->count ? catalog->structures[index] : NULL;
}

const sfit_structure *sfit_catalog_find(const sfit_catalog *catalog, const char *name,
                                        sfit_task task) {
  const sfit_structure *structure = NULL;
  for (size_t i = 0; (structure = sfit_catalog_at(catalog, i)) != NULL; i++) {
    if (structure->task == task && strcmp(structure->name, name) == 0) {
      break;
    }
  }
  return structure;
}

static const sfit_task_type *task_of_name(const sfit_catalog *catalog, const char *name,
                                          const sfit_task_type *task) {
  const sfit_task_type *other = NULL;
  for (size_t id = task->id; (other = sfit_task_at(id)) != NULL; id++) {
    if (other->roles == task->roles && sfit_catalog_find(catalog, name, other->id) != NULL) {
      return other;
    }
  }
  return task;
}

const sfit_task_type *sfit_catalog_task(const sfit_catalog *catalog, const sfit_value *section,
                                        const sfit_task_type *task) {
  const char *name = sfit_value_text(section, "type", "");
  name = strcmp(name, "enumerate") == 0 ? sfit_value_text(section, "of", name) : name;
  return task_of_name(catalog, name, task);
}

// Whether the structure is the one that its name picks for data of this task.
static bool fits(const sfit_catalog *catalog, const sfit_structure *structure, sfit_task task) {
  return structure->task == task_of_name(catalog, structure->name, sfit_task_at(task))->id;
}

static sfit_status refuse_name(const sfit_catalog *catalog, const sfit_value *name, sfit_task task,
                               sfit_error *error) {
  sfit_nearest nearest = {.typed = name->text};
  sfit_buffer fitting = {0};
  bool exists = false;
  // Examples from a file take the task of their structure. Those built in memory cannot.
  const sfit_task_type *needed = task_of_name(catalog, name->text, sfit_task_at(task));
  if (needed->id != task) {
    return SFIT_REFUSE(error, name->place,
                       "structure '%s' is for the task %s, and these examples were built for the "
                       "task %s; build them for it, or fit it to a file",
                       name->text, needed->name, sfit_task_at(task)->name);
  }
  const sfit_structure *structure = NULL;
  for (size_t i = 0; (structure = sfit_catalog_at(catalog, i)) != NULL; i++) {
    exists = exists || strcmp(structure->name, name->text) == 0;
    if (fits(catalog, structure, task)) {
      sfit_nearest_offer(&nearest, structure->name, strlen(structure->name));
      sfit_buffer_print(&fitting, "%s%s", fitting.length > 0 ? ", " : "", structure->name);
    }
  }
  if (exists) {
    sfit_error_write(error, name->place,
                     "structure '%s' does not fit this data, whose task is %s; use one of %s",
                     name->text, sfit_task_at(task)->name, sfit_buffer_text(&fitting));
  } else if (nearest.name[0] != '\0') {
    sfit_error_write(error, name->place, "unknown structure '%s'; did you mean '%s'?", name->text,
                     nearest.name);
  } else {
    sfit_error_write(error, name->place,
                     "unknown structure '%s'; load the plug-in that defines it with --plugin FILE, "
                     "or use one of %s",
                     name->text, sfit_buffer_text(&fitting));
  }
  sfit_buffer_free(&fitting);
  return SFIT_INVALID;
}

// The structure that the section's entry `key` names.
static sfit_status find_named(const sfit_catalog *catalog, const sfit_value *section,
                              const char *key, sfit_task task, const sfit_structure **structure,
                              sfit_error *error) {
  const sfit_value *name = sfit_value_get(section, key);
  if (name == NULL || name->kind != SFIT_VALUE_SCALAR) {
    return SFIT_REFUSE(error, sfit_value_place(section, key),
                       "structure.%s must be one structure's name; `sfit list` shows them", key);
  }
  *structure = sfit_catalog_find(catalog, name->text, task);
  return *structure != NULL ? SFIT_OK : refuse_name(catalog, name, task, error);
}

// Replaces `enumerate` with the structure to list. A choice without `of` stays as it is.
static sfit_status find_listed(const sfit_catalog *catalog, sfit_value *section,
                               const sfit_structure **structure, sfit_error *error) {
  const sfit_structure *enumerate = *structure;
  const char *usual = enumerate->options[0].fallback;
  if (sfit_value_get(section, "of") == NULL) {
    if (usual == NULL) {
      return SFIT_OK;
    }
    SFIT_TRY(sfit_value_put_text(section, "of", usual, error));
  }
  SFIT_TRY(find_named(catalog, section, "of", enumerate->task, structure, error));
  if ((*structure)->outputs == NULL) {
    return SFIT_REFUSE(error, sfit_value_place(section, "of"),
                       "structure '%s' cannot list its outputs; name another, or leave 'of' out",
                       (*structure)->name);
  }
  return SFIT_OK;
}

sfit_status sfit_catalog_resolve(const sfit_catalog *catalog, sfit_value *section,
                                 const sfit_task_type *task, sfit_blueprint *blueprint,
                                 sfit_error *error) {
  static const sfit_option type[] = {{.name = "type", .type = SFIT_OPTION_TEXT}, {0}};
  const sfit_structure *named = NULL;
  SFIT_TRY(find_named(catalog, section, "type", task->id, &named, error));
  const sfit_structure *structure = named;
  if (strcmp(named->name, "enumerate") == 0) {
    SFIT_TRY(find_listed(catalog, section, &structure, error));
  }
  const sfit_option *tables[] = {type, named->options,
                                 structure != named ? structure->options : NULL, NULL};
  SFIT_TRY(sfit_options_apply(tables, "structure", section, error));
  blueprint->task = task;
  const bool recoded = structure == &sfit_chain_sequence &&
                       strcmp(sfit_value_text(section, "scheme", "none"), "none") != 0;
  blueprint->structure = recoded ? &sfit_chain_recoded : structure;
  blueprint->options = section;
  blueprint->enumerate = structure != named;
  return SFIT_OK;
}
