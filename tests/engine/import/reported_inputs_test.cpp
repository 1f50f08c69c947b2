
#include "engine/base/json.h"
#include "engine/base/names.h"
#include "engine/import/shape_file.h"
#include "engine/report/records.h"
#include "tests/support/expect.h"
#include "tests/support/imports.h"

// Each file in tests/data/inputs has the form of a public bug report or file.
namespace opscope::test {
namespace {

using nlohmann::json;

/// One record for each layer, with its sizes among its other fields.
std::vector<json> layers_in(const Preset& preset) {
  std::vector<Case> cases = cases_in(preset);
  std::set<std::string> seen;
  std::erase_if(cases,
                [&](const Case& one) { return !seen.insert(one.name + one.problem.key()).second; });
  std::vector<json> layers = json::parse(encode_cases(cases, Encoding::json)).at("cases");
  for (json& layer : layers) {
    json whole{{"batch", 1}};
    whole.update(layer.at("shape"));
    whole.update(layer);
    layer = whole;
  }
  return layers;
}

bool fits(const json& wanted, const json& layer) {
  return std::ranges::all_of(wanted.get<json::object_t>(), [&](const auto& field) {
    return field.second.is_null() || layer.value(field.first, json()) == field.second;
  });
}

void expect_reading(const std::string& name, const json& wanted, const json& note) {
  DimensionSizes sizes;
  if (note.contains("args")) {
    parse_dimension(note.at("args").back().get<std::string>(), sizes);
  }
  const Preset preset = read_shape_file(data_path("inputs") / name, sizes);
  std::vector<json> layers = layers_in(preset);
  for (const json& one : wanted) {
    const auto found = std::ranges::find_if(layers, std::bind_front(fits, one));
    ASSERT_NE(found, layers.end()) << one << " is not in " << json(layers);
    layers.erase(found);
  }
  for (const json& other : note.contains("more_cases_allowed") ? std::vector<json>() : layers) {
    EXPECT_THAT(other.at("op").get<std::string>(),
                testing::Not(testing::ContainsRegex("conv|matmul|pool")));
  }
  for (const std::string words : note.value("must_list", json::array())) {
    EXPECT_THAT(join(preset.left_out), testing::ContainsRegex(words));
  }
}

TEST(ReportedInputs, AreReadAsTheirAuthorsMeantThem) {
  const json expected = json::parse(slurp(data_path("inputs/expected.json")));
  const json notes = json::parse(slurp(data_path("inputs/notes.json")));
  ASSERT_EQ(expected.size(), 37);
  for (const auto& [name, wanted] : expected.items()) {
    SCOPED_TRACE(name);
    expect_reading(name, wanted, notes.value(name, json::object()));
  }
}

}  // namespace
}  // namespace opscope::test
