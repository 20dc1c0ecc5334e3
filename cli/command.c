// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/command.h"

#include "core/base/number.h"
#include "experiment/config/config.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *sfit_call_flag(const sfit_call *call, const char *name) {
  const sfit_value *values = sfit_value_get(call->flags, name);
  return values != NULL ? values->items[values->count - 1]->text : NULL;
}

sfit_status sfit_call_integer(const sfit_call *call, const char *name, size_t minimum,
                              size_t maximum, size_t *number, sfit_error *error) {
  const char *text = sfit_call_flag(call, name);
  if (text == NULL) {
    return SFIT_OK;
  }
  char *end = NULL;
  errno = 0;
  const unsigned long long value = strtoull(text, &end, 10);
  if (text[0] < '0' || text[0] > '9' || *end != '\0' || errno != 0 || value < minimum ||
      value > maximum) {
    return SFIT_FAIL(error, SFIT_INVALID, "--%s is '%s'; give a whole number from %zu to %zu", name,
                     text, minimum, maximum);
  }
  *number = (size_t)value;
  return SFIT_OK;
}

static sfit_status set_one(sfit_value *config, const char *assignment, sfit_error *error) {
  const char *equals = strchr(assignment, '=');
  if (equals == NULL) {
    return SFIT_FAIL(error, SFIT_INVALID, "--set %s has no value; write --set key.path=value",
                     assignment);
  }
  static const char flag[] = "--set ";
  char origin[200];
  sfit_format(origin, sizeof origin, "%s%.*s", flag, (int)(equals - assignment), assignment);
  return sfit_config_set(config, origin + strlen(flag), equals + 1, origin, error);
}

sfit_status sfit_call_settings(const sfit_call *call, sfit_value *config, sfit_error *error) {
  const sfit_value *assignments = sfit_value_get(call->flags, "set");
  for (size_t i = 0; assignments != NULL && i < assignments->count; i++) {
    SFIT_TRY(set_one(config, assignments->items[i]->text, error));
  }
  const char *threads = sfit_call_flag(call, "threads");
  return threads != NULL ? sfit_config_set(config, "threads", threads, "--threads", error)
                         : SFIT_OK;
}

static sfit_status read_config(const sfit_call *call, const char *path, sfit_value **config,
                               sfit_error *error) {
  SFIT_TRY(sfit_config_read(path, config, error));
  return sfit_call_settings(call, *config, error);
}

sfit_status sfit_call_config(const sfit_call *call, const char *path, sfit_value **config,
                             sfit_error *error) {
  *config = NULL;
  const sfit_status status = read_config(call, path, config, error);
  if (status != SFIT_OK) {
    sfit_value_free(*config);
    *config = NULL;
  }
  return status;
}

sfit_status sfit_output_write(void *context, const char *bytes, size_t length, sfit_error *error) {
  (void)context;
  for (size_t done = 0; done < length;) {
    const ssize_t written = write(STDOUT_FILENO, bytes + done, length - done);
    if (written < 0 && errno == EPIPE) {
      _exit(0);
    }
    if (written < 0 && errno != EINTR) {
      return SFIT_FAIL(error, SFIT_FAILED, "cannot write the output: %s; check where it goes",
                       strerror(errno));
    }
    done += written > 0 ? (size_t)written : 0;
  }
  return SFIT_OK;
}

sfit_status sfit_output_flush(sfit_buffer *text, sfit_error *error) {
  SFIT_TRY(sfit_buffer_status(text, error));
  SFIT_TRY(sfit_output_write(NULL, text->bytes, text->length, error));
  sfit_buffer_clear(text);
  return SFIT_OK;
}

sfit_status sfit_output_finish(sfit_buffer *text, sfit_status status, sfit_error *error) {
  if (status == SFIT_OK) {
    status = sfit_output_flush(text, error);
  }
  sfit_buffer_free(text);
  return status;
}
