#include "tests/fuzz/parsers.h"

#include <fstream>

#include "engine/base/errors.h"
#include "engine/catalog/sources.h"
#include "engine/import/golden.h"
#include "engine/import/kernels/kernel_companions.h"
#include "engine/import/preset_file.h"
#include "engine/import/shape_file.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"
#include "engine/protocol/worker_calls.h"
#include "engine/report/records.h"
#include "engine/report/run_report.h"
#include "engine/statistics/statistics.h"

namespace opscope::test {
namespace {

/// An imported layer must make a case whose key can be read back from a history.
void use_layers(const Preset& preset) {
  for (const Layer& layer :
       std::span(preset.layers).first(std::min<std::size_t>(preset.layers.size(), 20))) {
    const Operator& op = preset.usual_op(layer);
    const Dtype dtype = op.dtypes.front();
    const Case one{make_problem(op, shape_fields(layer.fields), dtype), "any"};
    if (parse_key(one.key()).key() != one.key() || one.problem.flops() < 0 ||
        one.problem.bytes() <= op.unread_bytes(one.problem)) {
      throw std::logic_error("the case is not sound: " + one.key());
    }
  }
}

void read_shapes(std::string_view parser, std::string_view bytes,
                 const std::filesystem::path& scratch) {
  if (parser == "key") {
    use_layers(*sources_of({.shapes = {std::string(bytes)}}).at(0).preset);
  } else if (parser == "golden") {
    std::ofstream(scratch / "golden.json", std::ios::binary) << bytes;
    read_golden(scratch / "golden.json");
  } else if (parser == "kernel") {
    // So deep that few paths lead out of it. The file that it finds has the same text.
    const std::filesystem::path folder = scratch / "1/2/3/4/5/6/7/8";
    std::filesystem::create_directories(folder);
    std::ofstream(folder / "a.py", std::ios::binary) << bytes;
    for (const char* name : {"mine.py", "mine.c"}) {
      read_companions({.path = folder / name, .source = std::string(bytes)});
    }
  } else if (parser == "onnx") {
    std::ofstream(scratch / "model.onnx", std::ios::binary) << bytes;
    use_layers(read_shape_file(scratch / "model.onnx"));
  } else {
    const std::map<std::string_view, std::string> names{
        {"log", "a.log"}, {"table", "a.csv"}, {"json", "a.json"}, {"gguf", "a.gguf"}};
    use_layers(read_shape_text(bytes, scratch / names.at(parser)));
  }
}

template <class T>
void decode(const Message& message, const char* name) {
  if (message.contains(name)) {
    static_cast<void>(message.at(name).get<T>());
  }
}

/// What a worker and its supervisor send each other.
void read_workers_message(const Message& message) {
  const Message& body = is_result(message) ? message.at("result") : message;
  decode<worker_calls::KernelState>(body, "state");
  decode<Offer>(body, "offer");
  decode<RoundPlan>(body, "plan");
  decode<PlugIn>(body, "plug_in");
  decode<DeviceInfo>(body, "device");
  decode<DeviceOptions>(body, "options");
  if (body.contains("spec") && body.at("spec").get<TensorSpec>().bytes() < 0) {
    throw std::logic_error("a tensor has a negative size");
  }
  if (body.contains("value")) {
    summarise(std::vector{body.at("value").get<Round>()});
  }
}

/// What a server and its client send each other. A result goes on into the reports.
void read_servers_message(const Message& message) {
  const Message& body = is_result(message) ? message.at("result") : message;
  decode<RunSettings>(body, "settings");
  decode<Question>(body, "question");
  decode<std::vector<DeviceInfo>>(body, "devices");
  if (body.contains("key")) {
    parse_key(body.at("key").get<std::string>());
  }
  if (body.contains("measured")) {
    Run run{.cases = {parse_key("matmul:m=2,n=3,k=4,dtype=f32,layout=native,impl=any")}};
    run.results.resize(1);
    run.info.ceilings = body.value("ceilings", Ceilings());
    run.set_result(0, body.at("measured").get<Result>());
    run.info.settings.device.threads = run.results[0]->threads;
    run_report(run);
    encode_run(run, Encoding::json);
  }
}

bool read_message(std::string_view parser, std::string_view bytes) {
  try {
    const Message message = parse_message(std::string(bytes));
    parser == "worker" ? read_workers_message(message) : read_servers_message(message);
    return true;
  } catch (const Message::exception&) {
    return false;
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace

bool feed_parser(std::string_view parser, std::string_view bytes,
                 const std::filesystem::path& scratch) {
  if (parser == "worker" || parser == "server") {
    return read_message(parser, bytes);
  }
  try {
    read_shapes(parser, bytes, scratch);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace opscope::test
