// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/tables/grouping.h"

#include "core/base/memory.h"

sfit_grouping sfit_grouping_of(const sfit_value *data) {
  static const char *const names[] = {"none", "value", "adjacent", "first_row", "blank_lines"};
  const char *name =
      sfit_value_text(data, "grouping", sfit_value_get(data, "group") != NULL ? "value" : "none");
  size_t grouping = SFIT_COUNT_OF(names) - 1;
  while (grouping > 0 && strcmp(names[grouping], name) != 0) {
    grouping--;
  }
  return (sfit_grouping)grouping;
}

void sfit_grouper_start(sfit_grouper *grouper, sfit_roles *roles) {
  *grouper = (sfit_grouper){.roles = roles,
                            .grouping = sfit_grouping_of(roles->data),
                            .spellings = sfit_spellings_for(roles->data, true)};
}

static sfit_status find_by_value(sfit_grouper *self, sfit_span name, sfit_error *error) {
  const sfit_sheet *sheet = self->roles->sheet;
  self->rows++;
  if (self->count > 0 && sfit_span_is(name, sfit_names_text(&self->names, self->present))) {
    return SFIT_OK;
  }
  uint32_t id = 0;
  SFIT_TRY(sfit_spellings_add(&self->spellings, &self->names, name,
                              sfit_sheet_place(sheet, SFIT_NONE), &id, error));
  if (id < self->count && id != self->present && self->return_line == 0) {
    self->return_line = sheet->line;
    self->returned = id;
  }
  self->runs += id != self->present || self->count == 0;
  self->present = id;
  return SFIT_OK;
}

sfit_status sfit_grouper_row(sfit_grouper *grouper, sfit_error *error) {
  sfit_span name;
  SFIT_TRY(sfit_roles_cell(grouper->roles, SFIT_ROLE_GROUP, &name, error));
  if (grouper->grouping == SFIT_GROUPING_VALUE) {
    SFIT_TRY(find_by_value(grouper, name, error));
  } else if (grouper->grouping == SFIT_GROUPING_NONE || grouper->roles->sheet->after_blank) {
    grouper->present = grouper->count;
  }
  grouper->is_new = grouper->present == grouper->count;
  grouper->count += grouper->is_new;
  return SFIT_OK;
}

// Groups that are mixed on purpose, as in a panel sorted by time, have runs of about one row.
sfit_status sfit_grouper_check(const sfit_grouper *grouper, sfit_error *error) {
  const sfit_roles *roles = grouper->roles;
  if (grouper->return_line == 0 || grouper->rows < 2 * grouper->runs ||
      sfit_value_get(roles->data, "grouping") != NULL) {
    return SFIT_OK;
  }
  return SFIT_REFUSE(error,
                     ((sfit_place){sfit_lines_name(roles->sheet->lines), grouper->return_line, 0}),
                     "group '%.80s' returns here after others; set data.grouping to adjacent if "
                     "the names restart, or to value if these rows belong to the earlier ones",
                     sfit_names_text(&grouper->names, grouper->returned));
}

void sfit_grouper_free(sfit_grouper *grouper) {
  sfit_names_free(&grouper->names);
  sfit_spellings_free(&grouper->spellings);
  *grouper = (sfit_grouper){0};
}
