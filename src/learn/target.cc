#include "learn/target.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/text.h"
#include "data/levels.h"

namespace samebits::detail {
namespace {

// Whole numbers with no more distinct values than this may well be classes.
constexpr Index kFewValues = 30;

std::vector<double> read_labels(const ObjectiveRule& rule, const std::vector<ColumnRef>& columns,
                                std::span<const Index> rows, DType dtype) {
  std::vector<double> labels;
  for (const Index row : rows) {
    for (const ColumnRef& column : columns) {
      const double label = require_number(column, row, dtype);
      if (!rule.labels.contains(label)) {
        fail("{}: the label is {}, but for {} it must be {}", column.place(row), label, rule.name,
             rule.labels.text);
      }
      labels.push_back(label + 0.0);
    }
  }
  if (rule.link == Link::log && std::ranges::max(labels) == 0) {
    fail("{}: every label is 0, so {} has no optimum", columns[0].place(), rule.name);
  }
  return labels;
}

class TargetEncoder {
 public:
  TargetEncoder(ColumnRef column, const Survey& survey, std::span<const Index> rows,
                const FitOptions& options)
      : column_(column),
        rows_(rows),
        options_(options),
        rule_(options.objective.empty() ? nullptr : &find_objective(options.objective)),
        declared_(std::ranges::count(options.categorical, column.name()) > 0),
        text_(declared_ ||
              ((rule_ == nullptr || !rule_->needs_numbers()) && is_text(column, survey, rows))),
        levels_(Levels::collect(column, rows, kMostLevels)) {}

  Target run() {
    const bool chosen = rule_ != nullptr;
    if (distinct() == 1 && !(chosen && accepts_one_value())) {
      fail("{}: every label is {}, so there is nothing to tell apart", column_.place(),
           quote(column_.text(rows_[0])));
    }
    if (!chosen) {
      const auto* const many = text_ ? "multi:softprob" : "reg:squarederror";
      rule_ = &find_objective(distinct() == 2 ? "binary:logistic" : many);
    }
    const bool logit = rule_->link == Link::logit;
    if (!options_.positive.empty() && !logit) {
      fail("--positive needs a logistic objective, but this one is {}", rule_->name);
    }
    if (declared_ && rule_->needs_numbers()) {
      fail("{}: {} needs numbers, but the target is named in --categorical", column_.place(),
           rule_->name);
    }
    // Two values that are probabilities already stay what they are, if the user chose the
    // objective.
    const bool two_numbers = distinct() == 2 && rule_->classifies && !(chosen && soft_labels());
    if (rule_->link == Link::softmax ||
        (logit && (text_ || two_numbers || !options_.positive.empty()))) {
      return as_classes();
    }
    return as_numbers(chosen);
  }

 private:
  [[nodiscard]] Index distinct() const { return levels_ ? levels_->size() : kMostLevels + 1; }

  template <class Test>
  [[nodiscard]] bool all_labels(Test test) const {
    return std::ranges::all_of(rows_, [&](Index row) { return test(column_.number(row)); });
  }

  [[nodiscard]] bool soft_labels() const {
    return all_labels(rule_->labels.contains) &&
           !all_labels([](double y) { return y == 0 || y == 1; });
  }

  [[nodiscard]] bool accepts_one_value() const {
    return rule_->needs_numbers() || (!rule_->classifies && soft_labels());
  }

  [[nodiscard]] Target as_classes() const {
    if (!levels_) {
      fail("{}: there are more than {} classes\nIs this the right target and objective?",
           column_.place(), kMostLevels);
    }
    Target target{rule_, levels_->names(), {}, {}};
    if (rule_->link == Link::logit && distinct() != 2) {
      fail("{}: {} needs two classes, but there are {}: {}\nUse multi:softprob.", column_.place(),
           rule_->name, distinct(), quote_list(target.classes));
    }
    const auto positive = options_.positive.empty() ? 1 : levels_->find(options_.positive);
    if (!positive) {
      fail("{}: there is no class {} for --positive\nThe classes are {}.", column_.place(),
           quote(options_.positive), quote_list(target.classes));
    }
    const bool swapped = positive == 0;
    if (swapped) std::swap(target.classes[0], target.classes[1]);
    for (const Index row : rows_) {
      const Index level = levels_->find(column_, row).value_or(0);
      target.labels.push_back(static_cast<double>(swapped ? 1 - level : level));
    }
    return target;
  }

  [[nodiscard]] Target as_numbers(bool chosen) const {
    Target target{rule_, {}, read_labels(*rule_, {column_}, rows_, options_.dtype), {}};
    if (chosen || !all_labels([](double y) { return y == std::floor(y); })) return target;
    if (distinct() <= kFewValues) {
      target.hint = fmt::format(
          "the target has only {} values, all whole: if they are classes, pass --objective "
          "multi:softprob",
          distinct());
    } else if (all_labels([](double y) { return y >= 0; }) &&
               std::ranges::min(target.labels) <= 1) {
      target.hint = "the target looks like counts: --objective count:poisson fits those";
    }
    return target;
  }

  ColumnRef column_;
  std::span<const Index> rows_;
  const FitOptions& options_;
  const ObjectiveRule* rule_;
  bool declared_, text_;
  std::optional<Levels> levels_;
};

}  // namespace

Target encode_target(ColumnRef column, const Survey& survey, std::span<const Index> rows,
                     const FitOptions& options) {
  return TargetEncoder(column, survey, rows, options).run();
}

Target given_target(const Table& labels, const std::vector<std::string>& classes,
                    std::span<const Index> rows, const FitOptions& options) {
  const ObjectiveRule& rule = find_objective(options.objective);
  std::vector<ColumnRef> columns(labels.width());
  for (Index i = 0; i < labels.width(); ++i) columns[i] = {&labels, i};
  return {&rule, classes, read_labels(rule, columns, rows, options.dtype), {}};
}

}  // namespace samebits::detail
