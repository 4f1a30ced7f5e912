#include "data/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "core/error.h"
#include "core/text.h"

namespace samebits::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_be(std::string_view done, const std::string& name) {
  const int number = errno;
  throw FileError(
      fmt::format("{}: cannot be {}: {}", name, done, std::generic_category().message(number)),
      number);
}

int keep_open(std::FILE* /*file*/) { return 0; }
int close_file(std::FILE* file) { return std::fclose(file); }

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(fs::status(path, ignored));
}

}  // namespace

std::string display_name(const fs::path& path) {
  return path == "-" ? "standard input" : printable(path.string());
}

InputFile::InputFile(const fs::path& path)
    : name_(display_name(path)),
      file_(path == "-" ? stdin : std::fopen(path.c_str(), "rb"),
            path == "-" ? keep_open : close_file) {
  if (!file_) cannot_be("opened", name_);
}

std::optional<Index> InputFile::remaining() const {
  struct stat facts{};
  if (fstat(fileno(file_.get()), &facts) != 0 || !S_ISREG(facts.st_mode)) return std::nullopt;
  return facts.st_size - ftello(file_.get());
}

void InputFile::seek(Index position) {
  if (fseeko(file_.get(), position, SEEK_SET) != 0) cannot_be("read", name_);
}

std::size_t InputFile::read(std::span<char> to) {
  const std::size_t count = std::fread(to.data(), 1, to.size(), file_.get());
  if (std::ferror(file_.get()) != 0) cannot_be("read", name_);
  return count;
}

std::string InputFile::read(std::size_t most) {
  std::string bytes(most, '\0');
  bytes.resize(read(bytes));
  return bytes;
}

void InputFile::read_rest(std::string& text) {
  constexpr std::size_t kBlock = std::size_t{1} << 16U;
  text.reserve(text.size() + std::max<Index>(0, remaining().value_or(0)));
  for (std::string block = read(kBlock); !block.empty(); block = read(kBlock)) text += block;
}

OutputFile::OutputFile(const fs::path& path) : name_(printable(path.string())), target_(path) {
  if (is_stream(path)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) give_up();
    return;
  }
  std::error_code error;
  if (fs::is_directory(path, error) || !path.has_filename()) {
    fail("{}: cannot be written: it is not the name of a file", name_.empty() ? quote("") : name_);
  }
  if (fs::path linked = fs::canonical(path, error); !error) target_ = std::move(linked);
  for (int attempt = 0; descriptor_ < 0; ++attempt) {
    temporary_ = target_.parent_path() / fmt::format(".samebits-{}-{}.tmp", getpid(), attempt);
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0 && errno != EEXIST) give_up();
  }
  if (struct stat old{}; stat(target_.c_str(), &old) == 0) fchmod(descriptor_, old.st_mode & 0777U);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::check(const fs::path& path) {
  if (!is_stream(path)) OutputFile{path};
}

void OutputFile::give_up() const { cannot_be("written", name_); }

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) give_up();
    if (count > 0) bytes.remove_prefix(count);
  }
}

void OutputFile::commit() {
  if (temporary_.empty()) return;
  if (fsync(descriptor_) != 0 || close(std::exchange(descriptor_, -1)) != 0 ||
      std::rename(temporary_.c_str(), target_.c_str()) != 0) {
    give_up();
  }
  temporary_.clear();
}

}  // namespace samebits::detail
