// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/fit/init_tags.h"

#include "core/data/tags.h"

// A set of these holds the schemes that some tags may be in. BILOU and BMES count as IOBES.
enum { IOB1 = 1, IOB2 = 2, IOE = 4, IOBES = 8, ANY = 15 };

static const char *name_of(unsigned schemes) {
  static const char *const names[ANY + 1] = {[IOB2] = "IOB2",
                                             [IOE] = "IOE",
                                             [IOBES] = "IOBES",
                                             [IOB1 | IOB2] = "IOB1 or IOB2",
                                             [IOB1 | IOE] = "IOB1 or IOE1"};
  return names[schemes];
}

static bool has_tags(const sfit_model *model) {
  return model->oracle->task->may_mark_spans && sfit_labels_are_tags(&model->vocabulary.labels);
}

// The table whose columns are span tags, or null. A model of segments has none.
static const sfit_table *find_tag_table(const sfit_model *model) {
  const sfit_oracle *oracle = model->oracle;
  for (const sfit_table *table = oracle->tables; table < oracle->tables + oracle->table_count;
       table++) {
    const bool named =
        table->source == SFIT_SOURCE_ITEM && table->names != NULL && table->second_names == NULL;
    for (size_t c = 0; named && c < table->columns; c++) {
      if (sfit_tag_is_in_span(sfit_tag_parse(table->names[c]))) {
        return table;
      }
    }
  }
  return NULL;
}

// By structure.scheme, or ANY where the weights are for the data's own tags.
static unsigned stated_scheme(const sfit_model *model) {
  const char *name = sfit_value_text(model->structure, "scheme", "");
  return strcmp(name, "iobes") == 0 ? IOBES : strcmp(name, "iob2") == 0 ? IOB2 : ANY;
}

// `roles` counts tags by their role. S and E are misprints if they are at most that share of B.
static unsigned schemes_with(const double *roles, double misprints) {
  if (roles[SFIT_TAG_SINGLE] + roles[SFIT_TAG_LAST] > misprints * roles[SFIT_TAG_FIRST]) {
    return roles[SFIT_TAG_SINGLE] > 0 || roles[SFIT_TAG_FIRST] > 0 ? IOBES : IOE;
  }
  return roles[SFIT_TAG_FIRST] > 0 ? IOB1 | IOB2 : roles[SFIT_TAG_MIDDLE] > 0 ? IOB1 | IOE : ANY;
}

static unsigned schemes_of_columns(const sfit_table *table) {
  double roles[SFIT_TAG_NONE + 1] = {0};
  for (size_t c = 0; c < table->columns; c++) {
    roles[sfit_tag_parse(table->names[c]).role]++;
  }
  return schemes_with(roles, 0.5);
}

// By the wholly labelled examples. Most spans start with B in IOB2, and with I in IOB1.
static unsigned schemes_of_data(const sfit_dataset *data, const sfit_team *team) {
  enum { OPENING_MIDDLE = SFIT_TAG_NONE + 1, COUNTS };
  double counts[COUNTS] = {0};
  for (size_t e = 0; e < data->count; e++) {
    const size_t items = sfit_dataset_unknowns(data, e) == 0 ? data->records[e].items : 0;
    sfit_tag before = sfit_tag_parse("O");
    for (size_t t = 0; t < items; t++) {
      const sfit_tag tag =
          sfit_tag_parse(sfit_dataset_label(data, (size_t)sfit_dataset_gold(data, e)[t]));
      counts[tag.role]++;
      counts[OPENING_MIDDLE] += tag.role == SFIT_TAG_MIDDLE && !sfit_tags_join(before, tag);
      before = tag;
    }
  }
  sfit_team_sum(team, counts, COUNTS);
  const unsigned schemes = schemes_with(counts, 0.05);
  if (schemes != (IOB1 | IOB2)) {
    return schemes;
  }
  return counts[OPENING_MIDDLE] > counts[SFIT_TAG_FIRST] ? IOB1 | IOE : IOB2;
}

// The old table's name for a tag if it writes that otherwise, as L-PER for E-PER; else null.
static const char *other_spelling(const sfit_table *old, const char *name) {
  const sfit_tag tag = sfit_tag_parse(name);
  const char *found = NULL;
  for (size_t c = 0; sfit_tag_is_in_span(tag) && c < old->columns; c++) {
    const sfit_tag other = sfit_tag_parse(old->names[c]);
    if (strcmp(old->names[c], name) == 0) {
      return NULL;
    }
    found = other.role == tag.role && strcmp(other.type, tag.type) == 0 ? old->names[c] : found;
  }
  return found;
}

sfit_status sfit_init_tags_check(const sfit_design *design, const char *path,
                                 const sfit_model *model, const sfit_dataset *data,
                                 sfit_error *error) {
  const sfit_place place = {.file = path};
  const sfit_table *old_table = find_tag_table(design->init);
  const sfit_table *table = find_tag_table(model);
  if (!has_tags(design->init) || !has_tags(model) || (old_table == NULL && table == NULL)) {
    return SFIT_OK;
  }
  if (old_table == NULL || table == NULL) {
    return SFIT_REFUSE(error, place,
                       "the weights of `init` are for other parts of a span than those of %s; set "
                       "structure to %s",
                       model->oracle->structure.name, design->init->oracle->structure.name);
  }
  const unsigned written = schemes_of_data(data, design->team);
  const unsigned old_stated = stated_scheme(design->init);
  const unsigned stated = stated_scheme(model);
  const unsigned theirs = old_stated != ANY ? old_stated : schemes_of_columns(old_table);
  const unsigned ours = stated != ANY ? stated : written;
  // A model with no scheme does not say whether it learnt IOB1 or IOB2. One that is only evaluated
  // is taken to have learnt the data's.
  const bool doubtful =
      stated == IOB2 && old_stated == ANY && (design->adapts || (written & IOB2) == 0);
  if ((theirs & ours) == 0 || doubtful) {
    const char *cure = theirs == IOBES  ? "set structure to {type: chain, scheme: iobes}"
                       : theirs == IOB2 ? "set structure to {type: chain, scheme: iob2}"
                                        : "write the data in that model's scheme, with no "
                                          "structure.scheme, or fit it again with scheme: iob2 "
                                          "and set that here too";
    return SFIT_REFUSE(error, place,
                       "the weights of `init` are for %s tags and this experiment's for %s, so "
                       "one name may stand for different parts of a span; %s",
                       name_of(theirs), name_of(ours), cure);
  }
  for (size_t c = 0; c < table->columns; c++) {
    const char *other = other_spelling(old_table, table->names[c]);
    if (other != NULL) {
      return SFIT_REFUSE(error, place,
                         "`init` has the tag '%.80s' where this experiment has '%.80s'; write the "
                         "data's tags as that model does",
                         other, table->names[c]);
    }
  }
  return SFIT_OK;
}
