#include "samebits/model.h"

#include "core/error.h"
#include "learn/model_file.h"
#include "learn/predict.h"

namespace samebits {

using namespace detail;

Model::Model(std::shared_ptr<const ModelState> state) : state_(std::move(state)) {}

Model Model::load(const std::filesystem::path& path) {
  return Model(std::make_shared<ModelState>(load_model(path)));
}

void Model::save(const std::filesystem::path& path) const { save_model(*state_, path); }

std::vector<double> Model::predict(std::span<const double> x) const {
  if (std::ssize(x) % state_->inputs() != 0) {
    fail("predict: {} values do not make rows of {} features", x.size(), state_->inputs());
  }
  Table table = make_table("x", x, state_->inputs());
  InputColumns columns;
  for (const std::string& name : table.names) columns.push_back({name});
  return predict_columns(*state_, table, columns, state_->objective->output).values;
}

std::span<const double> Model::coef() const { return state_->weights.values; }
std::span<const double> Model::intercept() const { return state_->intercepts.values; }
std::vector<std::string> Model::features() const { return feature_names(state_->columns); }
const std::vector<std::string>& Model::classes() const { return state_->classes; }
const Summary& Model::summary() const { return state_->summary; }
std::string Model::fingerprint() const { return fingerprint_of(*state_); }

}  // namespace samebits
