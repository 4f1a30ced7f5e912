#include "data/chunks.h"

#include <algorithm>

#include "core/packing.h"
#include "data/npy.h"
#include "data/scratch_file.h"
#include "data/text_reader.h"
#include "runtime/context.h"
#include "runtime/team.h"

namespace samebits::detail {
namespace {

namespace fs = std::filesystem;

// Its table can take nine times a text's bytes.
constexpr Index kTextPerChunk = 8;

bool is_pipe(const fs::path& path) {
  std::error_code ignored;
  return path == "-" || fs::is_other(path, ignored);
}

// An open file, and what its first bytes say of it.
struct Opened {
  explicit Opened(const fs::path& path)
      : file(std::make_shared<InputFile>(path)), start(file->read(kNpyMagic.size())) {
    if (start == kNpyMagic) {
      array = open_npy(file);
      return;
    }
    if (path.extension() == ".npy") fail("{}: it does not begin as a .npy file does", file->name());
  }

  std::shared_ptr<InputFile> file;
  std::string start;
  std::optional<TableAccess> array;
};

// Keeps tables in memory up to a quarter of the cap, and the rest on disk.
class Keeper {
 public:
  void keep(const SharedTable& table) {
    const Index rows = table->rows;
    if (rows == 0) return;
    held_ += table->bytes();
    if (context().memory == 0 || held_ <= context().memory / 4) {
      return chunks.push_back({rows, [table] { return table; }});
    }
    if (!file_) file_ = std::make_shared<ScratchFile>();
    const std::string bytes = pack(*table);
    file_->write(written_, region_of(bytes));
    chunks.push_back({rows, [file = file_, offset = written_, size = std::ssize(bytes)] {
                        return std::make_shared<Table>(unpack<Table>(file->read(offset, size)));
                      }});
    written_ += std::ssize(bytes);
  }

  std::vector<Chunk> chunks;

 private:
  std::shared_ptr<ScratchFile> file_;
  Index held_ = 0, written_ = 0;
};

std::vector<Chunk> chunks_of_text(TextReader& text) {
  Keeper keeper;
  while (std::optional<Table> table = text.next(chunk_bytes() / kTextPerChunk))
    keeper.keep(std::make_shared<Table>(std::move(*table)));
  return keeper.chunks;
}

std::vector<Chunk> chunks_of_pipe(const fs::path& path, const ReadOptions& options) {
  const Opened opened(path);
  if (!opened.array) {
    TextReader text(*opened.file, opened.start, options);
    std::vector<Chunk> chunks = chunks_of_text(text);
    text.report();
    return chunks;
  }
  Keeper keeper;
  for (const Chunk& chunk : chunks_of(*opened.array, 0, opened.array->rows))
    keeper.keep(chunk.load());
  return keeper.chunks;
}

}  // namespace

void refuse_empty(const std::string& source) { fail("{}: there is a header, but no rows", source); }

Index chunk_bytes() {
  constexpr Index kLeast = Index{16} << 10, kMost = Index{64} << 20;
  return context().memory == 0 ? kWholeFile : std::clamp(context().memory / 8, kLeast, kMost);
}

TableAccess access_to(Table table) {
  const auto whole = std::make_shared<Table>(std::move(table));
  return {whole->source, whole->rows, ceil_div(whole->bytes(), std::max<Index>(1, whole->rows)),
          [whole](Index first, Index count) {
            return count == whole->rows ? whole
                                        : std::make_shared<Table>(whole->slice(first, count));
          }};
}

TableAccess open_table(const fs::path& path, const ReadOptions& options) {
  if (!is_pipe(path)) {
    if (const std::optional<TableAccess> array = Opened(path).array) return *array;
  }
  return access_to(read_table(path, options));
}

std::vector<Chunk> chunks_of(const TableAccess& table, Index first, Index count) {
  const Index most = std::max<Index>(1, chunk_bytes() / std::max<Index>(1, table.row_bytes));
  std::vector<Chunk> chunks;
  for (Index row = first; row < first + count; row += most) {
    const Index rows = std::min(most, first + count - row);
    chunks.push_back({rows, [load = table.load, row, rows] { return load(row, rows); }});
  }
  if (chunks.size() == 1) chunks[0].load = [only = chunks[0].load()] { return only; };
  return chunks;
}

std::vector<Chunk> read_chunks(const fs::path& path, const ReadOptions& options) {
  std::vector<Chunk> chunks;
  std::optional<Opened> opened;
  std::optional<TextReader> text;
  together([&] {
    if (is_pipe(path)) {
      if (own_rank() == 0) chunks = chunks_of_pipe(path, options);
    } else if (const std::optional<TableAccess>& array = opened.emplace(path).array) {
      const Index first = array->rows * own_rank() / rank_count();
      chunks = chunks_of(*array, first, (array->rows * (own_rank() + 1) / rank_count()) - first);
    } else {
      text.emplace(*opened->file, opened->start, options);
    }
  });
  if (!text) return chunks;
  if (rank_count() > 1) text->keep_to_own_share();
  together([&] { chunks = chunks_of_text(*text); });
  text->report();
  return chunks;
}

Table read_table(const fs::path& path, const ReadOptions& options) {
  const Opened opened(path);
  if (opened.array) return std::move(*opened.array->load(0, opened.array->rows));
  TextReader text(*opened.file, opened.start, options);
  std::optional<Table> table = text.next(kWholeFile);
  if (!table || table->rows == 0) refuse_empty(opened.file->name());
  text.report();
  return std::move(*table);
}

}  // namespace samebits::detail
