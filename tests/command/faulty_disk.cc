// Preloaded into the command, it makes the calls that save a file go wrong. FAULTS lists them:
//   write:kill  write:full  fsync:kill  fsync:full  rename:kill  rename:full  linkat:full
//   nameless:full
// "kill" ends the process there, and "full" fails with ENOSPC. A write gets half way first.
// "nameless" is the opening of a file without a name.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdlib>
#include <string>

namespace {

bool has(const std::string& fault) {
  const char* const faults = std::getenv("FAULTS");
  return faults != nullptr && std::string_view(faults).find(fault) != std::string_view::npos;
}

bool fails(const std::string& call) {
  if (has(call + ":kill")) std::raise(SIGKILL);
  if (!has(call + ":full")) return false;
  errno = ENOSPC;
  return true;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" {

ssize_t write(int descriptor, const void* bytes, size_t count) {
  struct stat facts{};
  if (!has("write:") || fstat(descriptor, &facts) != 0 || !S_ISREG(facts.st_mode))
    return syscall(SYS_write, descriptor, bytes, count);
  const ssize_t written = syscall(SYS_write, descriptor, bytes, count / 2);
  return fails("write") ? -1 : written;
}

int fsync(int descriptor) { return fails("fsync") ? -1 : syscall(SYS_fsync, descriptor); }

int rename(const char* from, const char* to) noexcept {
  return fails("rename") ? -1 : syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0);
}

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) noexcept {
  return fails("linkat") ? -1 : syscall(SYS_linkat, from_folder, from, to_folder, to, flags);
}

int open(const char* path, int flags, ...) {
  const bool nameless = (flags & O_TMPFILE) == O_TMPFILE;
  std::va_list rest;
  va_start(rest, flags);
  const mode_t mode = nameless || (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return nameless && fails("nameless") ? -1 : syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
