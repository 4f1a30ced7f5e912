#include "learn/profile.h"

#include <algorithm>

#include "ops/ops.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

// Enough for a smooth ROC curve.
constexpr Index kBands = 256;

// Each row's band. Quantiles would need the rows sorted, but this sigmoid is close to the normal
// distribution function, and so spreads most scores about evenly.
Tensor bands_of(const Tensor& score, const Tensor& weight) {
  const Tensor centre = evaluate({weighted_mean(score, weight)})[0];
  const Tensor spread = evaluate({sqrt(weighted_mean(square(score - centre), weight))})[0];
  const Tensor standard = (score - centre) / spread;
  const Tensor rank = sigmoid(if_nan(standard, 0.0, standard) * 1.7);
  return minimum(floor(rank * static_cast<double>(kBands)), static_cast<double>(kBands - 1));
}

}  // namespace

Profile profile_of(const ObjectiveRule& rule, const Tensor& margin, const Tensor& label,
                   const Tensor& weight) {
  Tensor predicted = margin;
  Tensor observed = label;
  if (rule.link == Link::log) predicted = exp(margin);
  if (rule.link == Link::logit) predicted = sigmoid(margin);
  if (rule.link == Link::softmax) {
    predicted = max_along(softmax(margin, 1), 1);
    observed = equal(argmax_along(margin, 1), label);
  }
  const Tensor band = bands_of(rule.link == Link::softmax ? predicted : margin, weight);
  Tensor residual = observed - predicted;
  if (rule.link == Link::log) {
    residual =
        sign(residual) * sqrt(abs(rule.family.deviance(margin, label, rule.parameter.value)));
  }
  const Tensor terms =
      weight * concatenate({ones_like(weight), predicted, observed, residual, square(residual)}, 1);
  const std::vector<double> sums = values_of(matmul(transpose(indicators(band, kBands)), terms));
  Profile profile;
  for (std::size_t i = 0; i < sums.size(); i += terms.shape()[1]) {
    if (sums[i] > 0)
      profile.push_back({sums[i], sums[i + 1], sums[i + 2], sums[i + 3], sums[i + 4]});
  }
  return profile;
}

Profile coarsened(const Profile& profile, int count) {
  double total = 0;
  for (const Band& band : profile) total += band.weight;
  Profile joined(count);
  double before = 0;
  for (const Band& band : profile) {
    const double place = (before + (band.weight / 2)) / total * count;
    Band& into = joined[place < count ? static_cast<int>(place) : count - 1];
    into = {into.weight + band.weight, into.predicted + band.predicted,
            into.observed + band.observed, into.residual + band.residual,
            into.squared_residual + band.squared_residual};
    before += band.weight;
  }
  std::erase_if(joined, [](const Band& band) { return band.weight == 0; });
  return joined;
}

}  // namespace samebits::detail
