#include "engine/base/json_survey.h"

#include "engine/base/json.h"

namespace opscope {
namespace {

class Surveyor final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit Surveyor(int deepest) : deepest_(deepest) {}

  const char* fault = nullptr;
  std::vector<std::string> names;  ///< Of the first object.

  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool key(string_t& name) override {
    names_depth_ = names.empty() ? keys_.size() : names_depth_;
    if (keys_.size() == names_depth_) {
      names.push_back(name);
    }
    fault = ++keys_.back() > 10'000 ? "an object in it is past the limit of 10000 fields" : nullptr;
    return fault == nullptr;
  }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  bool enter() {
    keys_.push_back(0);
    fault = std::ssize(keys_) > deepest_ ? "it is nested too deeply" : nullptr;
    return fault == nullptr;
  }

  bool leave() {
    names_depth_ = keys_.size() == names_depth_ ? 0 : names_depth_;
    keys_.pop_back();
    return true;
  }

  int deepest_;
  std::size_t names_depth_ = 0;
  std::vector<int> keys_;  ///< So far, at each level.
};

}  // namespace

const char* json_past_limits(std::string_view text, int deepest) {
  Surveyor surveyor(deepest);
  nlohmann::json::sax_parse(text, &surveyor);
  return surveyor.fault;
}

std::vector<std::string> first_json_names(std::string_view text) {
  constexpr int deepest = 100;
  Surveyor surveyor(deepest);
  nlohmann::json::sax_parse(text, &surveyor);
  return std::move(surveyor.names);
}

}  // namespace opscope
