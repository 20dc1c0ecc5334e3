// SPDX-License-Identifier: GPL-3.0-or-later
// A plug-in whose author misspelt its entry point.
__attribute__((visibility("default"))) int sfit_plugin_enter(void);

int sfit_plugin_enter(void) {
  return 0;
}
