// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/data/vocabulary.h"

#include "core/base/memory.h"

uint32_t sfit_attributes_add_hashed(sfit_attributes *attributes, const char *name, size_t length,
                                    uint32_t hash, sfit_attribute_kind kind) {
  const size_t count = attributes->names.count;
  if (!SFIT_RESERVE(attributes->kinds, attributes->kinds_capacity, count + 1)) {
    return SFIT_NO_ID;
  }
  const uint32_t id = sfit_names_add_hashed(&attributes->names, name, length, hash);
  if (id == count || (id != SFIT_NO_ID && kind == SFIT_ATTRIBUTE_NUMBER &&
                      attributes->kinds[id] == SFIT_ATTRIBUTE_INDICATOR)) {
    attributes->kinds[id] = (uint8_t)kind;
  }
  return id;
}

uint32_t sfit_attributes_add(sfit_attributes *attributes, const char *name, size_t length,
                             sfit_attribute_kind kind) {
  const uint32_t hash = sfit_names_hash(&attributes->names, name, length);
  return sfit_attributes_add_hashed(attributes, name, length, hash, kind);
}

uint32_t sfit_attributes_bias(const sfit_attributes *attributes) {
  uint32_t bias = SFIT_NO_ID;
  size_t found = 0;
  for (uint32_t a = 0; a < attributes->names.count; a++) {
    if (attributes->kinds[a] == SFIT_ATTRIBUTE_BIAS) {
      bias = a;
      found++;
    }
  }
  return found == 1 ? bias : SFIT_NO_ID;
}

void sfit_vocabulary_free(sfit_vocabulary *vocabulary) {
  sfit_names_free(&vocabulary->labels);
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    sfit_attributes *attributes = &vocabulary->attributes[s];
    sfit_names_free(&attributes->names);
    free(attributes->kinds);
    free(attributes->means);
    free(attributes->scales);
    free(attributes->fills);
  }
  *vocabulary = (sfit_vocabulary){0};
}
