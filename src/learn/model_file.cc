#include "learn/model_file.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/float_mode.h"
#include "core/text.h"
#include "data/hash.h"
#include "learn/records.h"

namespace samebits::detail {
namespace {

constexpr const char* kWeights = "layers.0.weight";
constexpr const char* kIntercepts = "layers.0.bias";
constexpr int kDeepestField = 3;

Json columns_record(const InputColumns& columns) {
  Json records = Json::array();
  for (const InputColumn& column : columns) {
    Json& record = records.emplace_back(Json{{"name", column.name}});
    if (column.categorical()) record["levels"] = column.levels.names();
  }
  return records;
}

// Every error is about a file whose checksum is right, so some other program wrote it.
class ModelReader {
 public:
  explicit ModelReader(const std::filesystem::path& path)
      : file_(path), archive_(read_archive(file_)) {}

  ModelState read() {
    need(field("format") == "samebits", "its format is not samebits");
    if (const int version = parsed("format_version").get<int>(); version != kFormatVersion) {
      fail(
          "{}: the model has format version {}, from samebits {}, which this release cannot read\n"
          "Install that release or a later one.",
          file_.name(), version, printable(field("release")));
    }
    ModelState model;
    model.summary = parse_summary(parsed("summary"));
    model.objective = &objective(model.summary.objective);
    for (const Json& record : parsed("columns")) {
      model.columns.push_back({record.at("name").get<std::string>(),
                               Levels(record.value("levels", std::vector<std::string>()))});
    }
    parsed("array_width").get_to(model.array_width);
    parsed("classes").get_to(model.classes);
    parsed("fill").get_to(model.fill);
    model.weights = array(kWeights);
    model.intercepts = array(kIntercepts);
    model.refuses_missing = parsed("settings").at("missing") == "error";
    model.settings = field("settings");
    model.data_digest = field("data_digest");
    model.release = field("release");
    parsed("numerics").get_to(model.numerics);
    check(model);
    return model;
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    fail("{}: not a valid samebits model: {}", file_.name(), cause);
  }

 private:
  void need(bool holds, std::string_view cause) const {
    if (!holds) refuse(cause);
  }

  [[nodiscard]] const std::string& field(const std::string& name) const {
    need(archive_.metadata.contains(name), "its metadata has no " + quote(name));
    return archive_.metadata.at(name);
  }

  [[nodiscard]] Json parsed(const std::string& name) const {
    return Json::parse(field(name), [&](int depth, auto, auto&) {
      need(depth <= kDeepestField, "its metadata is nested too deeply");
      return true;
    });
  }

  [[nodiscard]] const Archive::Array& array(const std::string& name) const {
    need(archive_.arrays.contains(name), "it has no tensor " + quote(name));
    return archive_.arrays.at(name);
  }

  [[nodiscard]] const ObjectiveRule& objective(std::string_view name) const {
    const auto found = std::ranges::find(objective_rules(), name, &ObjectiveRule::name);
    need(found != objective_rules().end(), "this release has no objective " + quote(name));
    return *found;
  }

  void check(const ModelState& model) const {
    const Link link = model.objective->link;
    const auto classes = std::ssize(model.classes);
    need(link == Link::softmax ? classes >= 2
                               : classes == 0 || (link == Link::logit && classes == 2),
         "its classes do not suit its objective");
    const Index outputs = link == Link::softmax ? classes : 1;
    const Index inputs = feature_count(model.columns);
    need(archive_.arrays.size() == 2 && model.weights.shape == Shape{outputs, inputs} &&
             model.intercepts.shape == Shape{outputs} && model.intercepts.dtype == model.dtype() &&
             std::ssize(model.fill) == inputs,
         "its tensors do not suit its columns and classes");
  }

  InputFile file_;
  Archive archive_;
};

}  // namespace

void save_model(const ModelState& model, const std::filesystem::path& path) {
  const DefaultFloatMode mode;
  const Archive archive{
      {
          {"format", "samebits"},
          {"format_version", std::to_string(kFormatVersion)},
          {"release", model.release},
          {"numerics", std::to_string(model.numerics)},
          {"status", std::string(to_string(model.summary.status))},
          {"summary", json_text(summary_record(model.summary))},
          {"settings", model.settings},
          {"columns", json_text(columns_record(model.columns))},
          {"array_width", std::to_string(model.array_width)},
          {"classes", json_text(model.classes)},
          {"fill", json_text(model.fill)},
          {"data_digest", model.data_digest},
      },
      {{kWeights, model.weights}, {kIntercepts, model.intercepts}},
  };
  OutputFile file(path);
  file.write(serialise(archive));
  file.commit();
}

ModelState load_model(const std::filesystem::path& path) {
  const DefaultFloatMode mode;
  ModelReader reader(path);
  try {
    return reader.read();
  } catch (const Json::exception& error) {
    reader.refuse(printable(error.what()));
  }
}

std::string fingerprint_of(const ModelState& model) {
  const DefaultFloatMode mode;
  return sha256(stored_bytes(model.weights) + stored_bytes(model.intercepts));
}

}  // namespace samebits::detail
