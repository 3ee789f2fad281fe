/* Files and child processes. No name ever passes through a shell. */
#include "src/cli/cli.h"
#include "src/ir/file_kinds.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ_STEP = 1 << 16 };

void add_words(struct arena *arena, string_array *array, const char *const *words, size_t count) {
  for (size_t i = 0; i < count; i++)
    PUSH(arena, *array, words[i]);
}

bool ends_with(const char *text, const char *suffix) {
  return strlen(text) >= strlen(suffix) && !strcmp(text + strlen(text) - strlen(suffix), suffix);
}

static _Noreturn void fail_to(const char *action, const char *path) {
  fail(EXIT_BAD_INPUT, "cannot %s %s: %s", action, path, strerror(errno));
}

struct bytes read_file(struct arena *arena, const char *path) {
  int file = strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
  struct stat status;
  if (file < 0 || fstat(file, &status))
    fail_to("read", path);
  struct bytes contents = {.arena = arena};
  for (ssize_t got = 1, expected = status.st_size; got;
       contents.count += (uint32_t)got, expected = 0) {
    if (contents.count + expected > LARGEST_INPUT)
      fail(EXIT_BAD_INPUT, "%s is larger than 1 GB, the limit for one file", path);
    RESERVE(arena, contents, expected ? (size_t)expected + READ_STEP : READ_STEP);
    got = read(file, contents.at + contents.count, contents.capacity - contents.count);
    if (got < 0)
      fail_to("read", path);
  }
  if (file != STDIN_FILENO)
    close(file);
  return contents;
}

static bool write_all(FILE *file, const void *data, size_t size) {
  bool written = file && (!size || fwrite(data, 1, size, file) == size);
  return file && !fclose(file) && written;
}

void write_file(struct arena *arena, const char *path, const void *data, size_t size,
                bool is_program) {
  struct stat status;
  mode_t mode = is_program ? 0777 : 0666;
  bool is_standard = !strcmp(path, "-");
  /* The file behind a link is replaced, but not the one behind a descriptor. */
  char resolved[PATH_MAX];
  bool is_descriptor = !strncmp(path, "/dev/", 5) || !strncmp(path, "/proc/", 6);
  const char *real = !is_descriptor && realpath(path, resolved) ? resolved : path;
  if (is_standard || (!lstat(real, &status) && !S_ISREG(status.st_mode))) {
    int file = is_standard ? STDOUT_FILENO : open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
    if (file < 0 || !write_all(fdopen(file, "w"), data, size))
      fail_to("write", path);
    return;
  }
  const char *unfinished =
      arena_format(arena, "%s/.stillpoint-%d", dirname(arena_format(arena, "%s", real)), getpid());
  int file = open(unfinished, O_WRONLY | O_CREAT | O_EXCL, mode);
  if (file < 0)
    fail_to("write", path);
  if (!write_all(fdopen(file, "w"), data, size) || rename(unfinished, real)) {
    int cause = errno;
    unlink(unfinished);
    errno = cause;
    fail_to("write", path);
  }
}

const char *anonymous_file(struct arena *arena) {
  int file = memfd_create("stillpoint", MFD_CLOEXEC);
  if (file < 0)
    fail_to("create", "a temporary file");
  return arena_format(arena, "/proc/%d/fd/%d", getpid(), file);
}

static const char *temporary_folder;

static int remove_entry(const char *path, const struct stat *status, int kind,
                        struct FTW *position) {
  (void)status, (void)kind, (void)position;
  return remove(path);
}

void remove_temporary_files(void) {
  if (temporary_folder)
    nftw(temporary_folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
  temporary_folder = NULL;
}

const char *temporary_file(struct arena *arena, const char *model, const char *suffix) {
  static unsigned count;
  if (!temporary_folder) {
    const char *parent = getenv("TMPDIR");
    temporary_folder =
        mkdtemp(arena_format(arena, "%s/stillpoint-XXXXXX", parent && *parent ? parent : P_tmpdir));
    if (!temporary_folder || atexit(remove_temporary_files))
      fail_to("create", "a temporary folder");
  }
  return arena_format(arena, "%s/%u-%.100s%s", temporary_folder, count++,
                      basename(arena_format(arena, "%s", model)), suffix);
}

void run_tool(struct arena *arena, string_array words, const char *input) {
  PUSH(arena, words, NULL);
  pid_t child;
  int status;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (input)
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, input, O_RDONLY, 0);
  int error = posix_spawnp(&child, words.at[0], &actions, NULL, (char *const *)words.at, environ);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error || waitpid(child, &status, 0) < 0)
    fail_to("run", words.at[0]);
  if (WIFSIGNALED(status))
    fail(EXIT_BAD_INPUT, "%s ended with a signal: %s", words.at[0], strsignal(WTERMSIG(status)));
  if (status)
    exit(EXIT_BAD_INPUT);
}

/* In a build folder the command is at the top, and in an installation it is in bin. */
const char *installed_file(struct arena *arena, const char *relative) {
  char *command = realpath("/proc/self/exe", NULL);
  if (!command)
    fail_to("find", "the stillpoint command");
  const char *folder = arena_format(arena, "%s", dirname(command));
  free(command);
  bool is_at_top = !access(arena_format(arena, "%s/%s", folder, STILLPOINT_RUNTIME), F_OK);
  return arena_format(arena, "%s/%s%s", folder, is_at_top ? "" : "../", relative);
}
