// All that must be known of the rows before any is encoded. It does not depend on how they were cut
// into chunks, or on who read which.
#pragma once

#include "data/survey.h"
#include "learn/sources.h"

namespace samebits::detail {

struct Census {
  std::string source;
  std::vector<std::string> names;
  bool named = false;
  Index kept = 0, weightless = 0, incomplete = 0;  ///< Rows.

  std::vector<Index> features;
  std::vector<Survey> surveys;  ///< By feature.

  std::string target_name, target_place;
  Survey target;
  Index targets = 0;  ///< Columns of labels. It is 0 only in the census of no rows.
  std::optional<std::vector<std::string>> classes;  ///< As in `Sources`.

  struct Sparse {
    Index width, entries;
    bool starts_at_zero;  ///< Otherwise, its indices count from 1.
  };
  std::optional<Sparse> sparse;

  Index unexposed = 0;      ///< Rows that were dropped, as they have no exposure and no events.
  bool has_header = false;  ///< Whether the names are from a line of text.

  /// Adds that of the rows that follow.
  void join(const Census& later);

  /// The features that seem to be text, but whose cells are not known yet.
  [[nodiscard]] std::vector<bool> unseen_text() const;

  void fields(auto& each) {
    each(source, names, named, kept, weightless, incomplete, features, surveys, target_name,
         target_place, target, targets, classes, sparse, unexposed, has_header);
  }
};

/// It looks closer at the target, at the features that are named as categorical, and at those that
/// `closer` marks, if that is not empty.
Census take_census(const Sources& sources, const FitOptions& options,
                   const std::vector<bool>& closer = {});

/// Of every rank's rows, and how many of this rank's are kept.
std::pair<Census, Index> take_census(const Shard& shard, const FitOptions& options);

}  // namespace samebits::detail
