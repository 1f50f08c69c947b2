#include "engine/codec/json.h"

#include <algorithm>
#include <cmath>
#include "engine/ops/weight_types.h"

#include "engine/model/shape.h"
#include "engine/statistics/statistics.h"

namespace opscope {

using Json = nlohmann::json;

std::string json_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

double number_from(const Json& value) {
  return value.is_null() ? NAN : value.get<double>();
}

Metrics metrics_from(const Json& figures) {
  Metrics metrics;
  for (const auto& [name, figure] : figures.items()) {
    metrics[name] = number_from(figure);
  }
  return metrics;
}

// Each type's fields are named once, for writing and for reading.
#define OPSCOPE_WRITE_FIELD(field) json[#field] = value.field;
#define OPSCOPE_READ_FIELD(field) json.at(#field).get_to(value.field);
// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses.
#define OPSCOPE_JSON_WRITER(Type, ...)                                          \
  void to_json(Json& json, const Type& value) {                                 \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(OPSCOPE_WRITE_FIELD, __VA_ARGS__)) \
  }
#define OPSCOPE_JSON_FIELDS(Type, ...)                                         \
  OPSCOPE_JSON_WRITER(Type, __VA_ARGS__)                                       \
  void from_json(const Json& json, Type& value) {                              \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(OPSCOPE_READ_FIELD, __VA_ARGS__)) \
  }
// NOLINTEND(bugprone-macro-parentheses)

void to_json(Json& json, const Dtype& value) {
  json = name_of(value);
}

void from_json(const Json& json, Dtype& value) {
  value = parse_dtype(json.get<std::string>());
}

OPSCOPE_JSON_FIELDS(Lack, what, command)
OPSCOPE_JSON_FIELDS(TunedParameter, name, values)
OPSCOPE_JSON_FIELDS(ImplementationInfo, name, coverage, requantizes, backend, version, is_plug_in,
                    built, steps, weight_types, needs_blocks, is_users, tuning, libraries,
                    compile_errors)
OPSCOPE_JSON_FIELDS(DefinitionInfo, name, hash, sizes, dtypes, for_cuda, version, runtime)
OPSCOPE_JSON_WRITER(PlugIns, files, python, flags, definitions, tuning)

/// A stored run may lack the last two.
void from_json(const Json& json, PlugIns& value) {
  value = {json.at("files").get<std::vector<PlugIn>>(), json.at("python"), json.at("flags"),
           json.value("definitions", std::vector<PlugIn>()), json.value("tuning", Tuning())};
}

OPSCOPE_JSON_FIELDS(DeviceInfo, id, name, unavailable, implementations, dtypes, record,
                    memory_bytes, nominal_flops, uuid, is_partition, lacks, has_driver, has_card,
                    default_threads, system, host_memory_bytes, definitions)
OPSCOPE_JSON_FIELDS(Footprint, host, device)
OPSCOPE_JSON_WRITER(Question, threshold, gate, total_gate)

/// A stored run may lack the last.
void from_json(const Json& json, Question& value) {
  value = {json.at("threshold"), json.at("gate").get<std::optional<double>>(),
           json.value("total_gate", Json()).get<std::optional<double>>()};
}

OPSCOPE_JSON_FIELDS(WholeModel, network, dtype, onnx_path, dimensions, batch, config, phase,
                    runtime, version, rounds, disturbed, reason)
OPSCOPE_JSON_FIELDS(Pairing, side, partner, question)
OPSCOPE_JSON_FIELDS(Shard, number, uuid, machine, places)
OPSCOPE_JSON_FIELDS(Warning, title, detail, kind, algorithm)
OPSCOPE_JSON_WRITER(ModelPhase, model, name, weights, length, batch, gpus, plain_weights,
                    other_weight_bytes, cached_values, device_bytes)

/// A stored run may lack `gpus`, and count its quantized weights in place of their bytes.
void from_json(const Json& json, ModelPhase& value) {
  value = {json.at("model"),         json.at("name"),
           json.at("weights"),       json.at("length"),
           json.at("batch"),         json.value("gpus", std::int64_t{1}),
           json.at("plain_weights"), json.value("other_weight_bytes", 0.0),
           json.at("cached_values"), json.at("device_bytes")};
  if (const double count = json.value("quantized_weights", 0.0); count > 0) {
    const WeightType* const type = find_weight_type(value.weights);
    value.other_weight_bytes = type != nullptr ? count * bytes_per_weight(*type) : 0;
  }
}

void from_json(const Json& json, ErrorMap& errors) {
  errors = {json.at("wrong"), json.at("compared"), json.at("elements"), json.at("region"),
            json.at("examples").get<std::vector<std::string>>()};
  for (const Json& picture : json.at("pictures")) {
    errors.pictures.push_back(
        {picture.at("title"), picture.at("rows").get<std::vector<std::string>>()});
  }
}

OPSCOPE_JSON_WRITER(TensorSpec, name, role, dtype, dims, shown_as)

void from_json(const Json& json, TensorSpec& value) {
  value = {json.at("name"), json.at("role"), json.at("dtype"),
           json.at("dims").get<std::vector<std::int64_t>>(),
           json.value("shown_as", ShownAs::its_dtype)};
  if (std::ranges::any_of(value.dims, [](std::int64_t size) { return size < 1; })) {
    throw std::runtime_error("a tensor has a size below 1");
  }
  require_countable("tensor", value.dims);
}

OPSCOPE_JSON_WRITER(PlugIn, name, path, hash, source, library, companions, ops)

/// A stored run may lack the last two.
void from_json(const Json& json, PlugIn& value) {
  value = {json.at("name"),
           json.at("path"),
           json.at("hash"),
           json.at("source"),
           json.at("library"),
           json.value("companions", Companions()),
           json.value("ops", std::vector<std::string>())};
}

void to_json(Json& json, const DeviceOptions& value) {
  json = {{"threads", value.threads},  {"workspace_limit", value.workspace_limit},
          {"isa", value.isa},          {"onednn", value.onednn},
          {"env", value.environment},  {"timeout_s", value.timeout_s},
          {"plug_ins", value.plug_ins}};
}

/// A stored run may lack the last four.
void from_json(const Json& json, DeviceOptions& value) {
  value = {json.at("threads"),
           json.at("workspace_limit"),
           json.at("isa"),
           json.value("onednn", ""),
           json.value("env", decltype(value.environment)()),
           json.value("timeout_s", 0.0),
           json.value("plug_ins", PlugIns())};
}

void to_json(Json& json, const RunSettings& value) {
  json = value.device;
  json.update({{"max_time_s", value.max_time_s},
               {"fill", value.fill},
               {"seed", value.seed},
               {"memory_budget", value.memory_budget},
               {"cache", value.cache},
               {"check_seed", value.check_seed},
               {"baseline_impl", value.baseline_impl}});
}

void from_json(const Json& json, RunSettings& value) {
  value = {json.get<DeviceOptions>(),
           json.at("max_time_s"),
           json.at("fill"),
           json.at("seed"),
           json.at("memory_budget"),
           json.at("cache"),
           json.value("check_seed", std::int64_t{0}),
           json.value("baseline_impl", "")};
}

void to_json(Json& json, const Round& value) {
  visit_fields(value, [&](const char* name, const auto& field) { json[name] = field; });
}

void from_json(const Json& json, Round& value) {
  visit_fields(value, [&]<class T>(const char* name, T& field) { field = json.at(name).get<T>(); });
  value.require_whole();
  const auto is_span = [](float us) { return std::isfinite(us) && us >= 0; };
  const auto is_time = [&](float us) { return is_span(us) && us > 0; };
  if (value.launches < 1 || !std::ranges::all_of(value.times_us, is_time) ||
      !std::ranges::all_of(value.probes_us, is_time) ||
      !std::ranges::all_of(value.waits_us, is_span) ||
      !std::ranges::all_of(value.turns.times_us, is_span)) {
    throw std::runtime_error("a round has samples that cannot be");
  }
}

void to_json(Json& json, const Result& value) {
  visit_fields(value, [&](const char* name, const auto& field) { json[name] = field; });
  json.update({{"status", name_of(value.verdict.status)}, {"rounds", value.rounds}});
}

/// The timing follows from the rounds.
void from_json(const Json& json, Result& value) {
  value = {.rounds = json.at("rounds").get<std::vector<Round>>()};
  visit_fields(value, [&]<class T>(const char* name, T& field) {
    if constexpr (std::is_same_v<T, Status>) {
      field = parse_status(json.at(name).get<std::string>());
    } else if constexpr (std::is_same_v<T, Metrics>) {
      field = metrics_from(json.at(name));
    } else if constexpr (std::is_same_v<T, double>) {
      field = number_from(json.at(name));
    } else {
      field = json.at(name).get<T>();
    }
  });
  if (is_valid(value.verdict.status) == value.rounds.empty()) {
    throw std::runtime_error("a result's samples do not fit its status");
  }
  if (!value.rounds.empty()) {
    value.timing = summarise(value.rounds);
  }
}

}  // namespace opscope
