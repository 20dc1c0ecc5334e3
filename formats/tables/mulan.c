// SPDX-License-Identifier: GPL-3.0-or-later
// Mulan's list of labels: <label name="..."> elements, which may nest.
#include "formats/tables/sheet.h"

#include <errno.h>
#include <expat.h>
#include <stdio.h>

typedef struct listing {
  XML_Parser parser;
  const char *path;
  sfit_value *list;
  sfit_status status;
  sfit_error *error;
} listing;

static sfit_place present_place(const listing *self) {
  return (sfit_place){self->path, XML_GetCurrentLineNumber(self->parser),
                      XML_GetCurrentColumnNumber(self->parser) + 1};
}

static void start_element(void *context, const char *element, const char **attributes) {
  listing *self = context;
  const char *prefix = strrchr(element, ':');
  if (strcmp(prefix != NULL ? prefix + 1 : element, "label") != 0) {
    return;
  }
  for (; *attributes != NULL && self->status == SFIT_OK; attributes += 2) {
    if (strcmp(attributes[0], "name") == 0) {
      sfit_value *name = sfit_value_create(SFIT_VALUE_SCALAR, attributes[1], present_place(self));
      self->status = sfit_value_append(self->list, name, self->error);
    }
  }
}

static sfit_status parse(listing *self, FILE *file) {
  const sfit_place whole = {self->path, 0, 0};
  XML_SetUserData(self->parser, self);
  XML_SetStartElementHandler(self->parser, start_element);
  for (size_t length = 1; length > 0 && self->status == SFIT_OK;) {
    char block[4096];
    length = fread(block, 1, sizeof block, file);
    if (ferror(file)) {
      return SFIT_REFUSE(self->error, whole, "cannot read it: %s; check data.label_set",
                         strerror(errno));
    }
    if (XML_Parse(self->parser, block, (int)length, length == 0) != XML_STATUS_OK) {
      return XML_GetErrorCode(self->parser) == XML_ERROR_NO_MEMORY
                 ? SFIT_OUT_OF_MEMORY(self->error)
                 : SFIT_REFUSE(self->error, present_place(self), "%s; mend the XML",
                               XML_ErrorString(XML_GetErrorCode(self->parser)));
    }
  }
  if (self->status == SFIT_OK && self->list->count == 0) {
    return SFIT_REFUSE(self->error, whole,
                       "it lists no labels; each needs an element <label name=\"...\"/>");
  }
  return self->status;
}

sfit_status sfit_mulan_read(const char *path, sfit_value *list, sfit_error *error) {
  FILE *file = fopen(path, "rbe");
  if (file == NULL) {
    return errno == ENOMEM
               ? SFIT_OUT_OF_MEMORY(error)
               : SFIT_REFUSE(error, ((sfit_place){path, 0, 0}),
                             "cannot open it: %s; check data.label_set", strerror(errno));
  }
  listing self = {XML_ParserCreate(NULL), path, list, SFIT_OK, error};
  const sfit_status status = self.parser != NULL ? parse(&self, file) : SFIT_OUT_OF_MEMORY(error);
  XML_ParserFree(self.parser);
  fclose(file);
  return status;
}
