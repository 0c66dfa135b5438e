/* Preloaded on the Linux side of Wine, so that PoCL can serve a Windows program. */
#define _GNU_SOURCE
#include <ctype.h>
#include <dlfcn.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* LLVM sets one-shot handlers for fatal signals, SIGQUIT among them. Wine ends threads by that signal. */
int sigaction(int signal, const struct sigaction *action, struct sigaction *previous) {
  __typeof__(sigaction) *original = dlsym(RTLD_NEXT, "sigaction");
  int is_one_shot = action != NULL && (action->sa_flags & SA_RESETHAND) != 0;
  return original(signal, is_one_shot ? NULL : action, previous);
}

/* The compiler is given include paths such as C:\src. Wine keeps a link for each drive. */
static const char *on_linux(const char *path, char room[PATH_MAX]) {
  if (!path || !isalpha((unsigned char)path[0]) || path[1] != ':') return path;
  snprintf(room, PATH_MAX, "%s/dosdevices/%c%s", getenv("WINEPREFIX"), tolower(path[0]), path + 1);
  for (char *slash = room; (slash = strchr(slash, '\\'));) *slash = '/';
  return room;
}

#define TRANSLATE(name)                                                     \
  int name(const char *path, void *second, void *third) {                   \
    int (*original)(const char *, void *, void *) = dlsym(RTLD_NEXT, #name); \
    return original(on_linux(path, (char[PATH_MAX]){0}), second, third);    \
  }

TRANSLATE(open)
TRANSLATE(open64)
TRANSLATE(stat)
TRANSLATE(stat64)
