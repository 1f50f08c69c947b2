#include "engine/import/shape_log.h"

#include "engine/base/names.h"
#include "engine/import/layer_list.h"
#include "engine/import/logs/call_finder.h"
#include "engine/import/logs/log_line.h"

namespace opscope {
namespace {

/// Throws an InputError if it cannot be read.
void add_call(const FoundCall& call, LayerList& layers) {
  const std::int64_t mentions = std::max<std::int64_t>(call.times, 1);
  try {
    LoggedCall logged = call.parse();
    for (Layer& layer : logged.layers) {
      layer.count *= call.times;
      layers.add(std::move(layer));
    }
    for (const std::string& what : logged.left_out) {
      layers.leave_out(what, Cost::slight, mentions);
    }
  } catch (const Unsupported& reason) {
    layers.leave_out(reason.what(), Cost::slight, mentions);
  }
}

}  // namespace

Preset read_shape_log(std::string_view text, const std::string& name,
                      const std::filesystem::path& file) {
  LayerList layers;
  std::string first_fault;
  for (const FoundCall& call : find_calls(text, file)) {
    try {
      add_call(call, layers);
    } catch (const TooManyLayers&) {
      throw;
    } catch (const InputError& error) {
      const std::string fault = call.place + ": " + error.what();
      layers.leave_out(fault);
      first_fault = first_fault.empty() ? fault : first_fault;
    }
  }
  if (layers.empty() && !first_fault.empty()) {
    throw InputError(first_fault);
  }
  return std::move(layers).finish(
      name, false,
      "expected a table with a header row, benchdnn descriptors, oneDNN's verbose lines, "
      "MIOpenDriver commands, a cuDNN dump or keys");
}

bool is_pasted_log(std::string_view text) {
  text = trim(text);
  const std::string_view unnamed = text.substr(0, text.find_first_of("\"#"));
  const auto has = [&](std::string_view part) { return unnamed.find(part) != std::string::npos; };
  return text.find('\n') != std::string_view::npos || find_onednn_call(text) ||
         text.starts_with("--") || has(" --") || has("benchdnn ") || has("`") ||
         take_miopen_call(text);
}

}  // namespace opscope
