#include "learn/census.h"

#include <algorithm>

#include "core/float_mode.h"
#include "core/text.h"
#include "data/levels.h"
#include "data/suspects.h"
#include "learn/selection.h"
#include "runtime/team.h"

namespace samebits::detail {
namespace {

constexpr Index kMostLevelSpellings = kSpellingsPerLevel * kMostLevels;
constexpr Index kMostClassSpellings = kSpellingsPerLevel * kMostClasses;

// The width and the first index are the file's, whichever rows are dropped.
Census::Sparse count_entries(const SparseCells& cells, std::span<const Index> rows) {
  Census::Sparse found{cells.width, 0, cells.starts_at_zero()};
  const double* const values = cells.values.as<double>();
  for (const Index row : rows) {
    found.entries += std::count_if(values + cells.starts[row], values + cells.starts[row + 1],
                                   [](double value) { return value != 0; });
  }
  return found;
}

}  // namespace

void Census::join(const Census& later) {
  if (later.targets == 0) return;
  if (targets == 0) return void(*this = later);
  if (source != later.source)
    fail(
        "some rows are from {}, and others from {}\nGive every rank the same path, or its own "
        "array.",
        source, later.source);
  if (names != later.names || features != later.features || target_place != later.target_place ||
      sparse.has_value() != later.sparse.has_value()) {
    fail("{}: some rows have the columns {}, and others {}", source, quote_list(names),
         quote_list(later.names));
  }
  kept += later.kept;
  weightless += later.weightless;
  incomplete += later.incomplete;
  unexposed += later.unexposed;
  for (std::size_t i = 0; i < surveys.size(); ++i)
    surveys[i].join(later.surveys[i], kMostLevelSpellings);
  target.join(later.target, kMostClassSpellings);
  if (!sparse || !later.sparse) return;
  sparse = {std::max(sparse->width, later.sparse->width), sparse->entries + later.sparse->entries,
            sparse->starts_at_zero || later.sparse->starts_at_zero};
}

std::vector<bool> Census::unseen_text() const {
  std::vector<bool> unseen(surveys.size());
  for (std::size_t i = 0; i < surveys.size(); ++i)
    unseen[i] =
        surveys[i].is_mostly_words() && surveys[i].seen < surveys[i].numbers + surveys[i].words;
  return unseen;
}

Census take_census(const Sources& sources, const FitOptions& options,
                   const std::vector<bool>& closer) {
  const DefaultFloatMode mode;
  const Table& data = *sources.data;
  const Selection chosen(sources, options);
  std::vector<Survey> surveys = survey_columns(data, chosen.rows);
  for (Index i = 0; i < data.width(); ++i) surveys[i].is_declared = chosen.declared[i];
  Census census{data.source,
                data.names,
                data.named,
                std::ssize(chosen.rows),
                chosen.weightless,
                chosen.incomplete,
                chosen.features,
                {},
                chosen.target.name(),
                chosen.target.place(),
                sources.labels ? survey_columns(*sources.labels, chosen.rows)[0]
                               : surveys[chosen.target.index],
                sources.labels ? sources.labels->width() : 1,
                sources.classes,
                {},
                chosen.unexposed,
                data.header_line > 0};
  look_closer(census.target, chosen.target, chosen.rows, sources.classes ? 0 : kMostClassSpellings);
  for (const Index column : chosen.features) {
    Survey& survey = census.surveys.emplace_back(surveys[column]);
    if (survey.is_mostly_words() || survey.is_declared ||
        (!closer.empty() && closer[census.surveys.size() - 1])) {
      look_closer(survey, {&data, column}, chosen.rows, kMostLevelSpellings);
    } else {
      look_at_suspect(survey, {&data, column}, chosen.rows);
    }
  }
  if (data.sparse) census.sparse = count_entries(*data.sparse, chosen.rows);
  return census;
}

std::pair<Census, Index> take_census(const Shard& shard, const FitOptions& options) {
  Index own_rows = 0;
  const auto of_all = [&](const std::vector<bool>& closer) {
    const auto of_own = [&] {
      Census own;
      shard.for_each([&](const Sources& rows) { own.join(take_census(rows, options, closer)); });
      own_rows = own.kept;
      return own;
    };
    return agree(of_own, [](Census& earlier, const Census& later) { earlier.join(later); });
  };
  // A column of text may have had mostly numbers in some chunk.
  Census census = of_all({});
  const std::vector<bool> unseen = census.unseen_text();
  if (std::ranges::count(unseen, true) > 0) census = of_all(unseen);
  return {std::move(census), own_rows};
}

}  // namespace samebits::detail
