#include "learn/sources.h"

#include <numeric>

#include "core/text.h"
#include "data/files.h"
#include "runtime/team.h"

namespace samebits::detail {

void refuse_two_targets() { fail("give either --target or --labels, not both"); }

Shard::Shard(const std::filesystem::path& data, Columns columns, const FitOptions& options)
    : chunks_(read_chunks(data, {options.format, options.categorical, options.target})),
      columns_(std::move(columns)) {
  const Index rows = number_rows();
  if (rows == 0) refuse_empty(display_name(data));
  first_of_columns_ = first_row_;
  together([&] {
    if (!options.labels.empty()) {
      const TextFormat format{.decimal = options.format.decimal,
                              .encoding = options.format.encoding};
      columns_.labels = open_table(options.labels, {format, options.categorical});
    }
    if (columns_.labels && !options.target.empty()) refuse_two_targets();
    check_columns(rows, display_name(data));
  });
}

Shard::Shard(Table data, Columns columns) : columns_(std::move(columns)) {
  const TableAccess table = access_to(std::move(data));
  chunks_ = chunks_of(table, 0, table.rows);
  if (number_rows() == 0) fail("{}: there are no rows", table.source);
  together([&] { check_columns(table.rows, table.source); });
}

Index Shard::number_rows() {
  Index own = 0;
  for (const Chunk& chunk : chunks_) own += chunk.rows;
  const std::vector<Index> counts = from_each_rank(own);
  first_row_ = std::reduce(counts.begin(), counts.begin() + own_rank());
  return std::reduce(counts.begin(), counts.end());
}

void Shard::check_columns(Index rows, const std::string& source) const {
  for (const bool is_labels : {true, false}) {
    const std::optional<TableAccess>& table = is_labels ? columns_.labels : columns_.weights;
    if (!table) continue;
    const Index width = table->load(0, 0)->width();
    if (table->rows == rows && (width == 1 || (is_labels && columns_.classes))) continue;
    fail("{}: it has {} of {}, but must have one value for each of the {} of {}", table->source,
         counted(table->rows, "row"), counted(width, "column"), counted(rows, "row"), source);
  }
}

void Shard::for_each(const std::function<void(const Sources&)>& visit) const {
  for (Index done = 0; const Chunk& chunk : chunks_) {
    const auto part_of = [&](const std::optional<TableAccess>& table) {
      return table ? table->load(first_of_columns_ + done, chunk.rows) : nullptr;
    };
    const Sources sources{chunk.load(), part_of(columns_.labels), part_of(columns_.weights),
                          columns_.classes};
    for (const SharedTable& table : {sources.data, sources.labels, sources.weights}) {
      if (table) table->first_row = first_row_ + done;
    }
    visit(sources);
    done += chunk.rows;
  }
}

}  // namespace samebits::detail
