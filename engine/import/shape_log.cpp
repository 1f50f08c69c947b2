#include "engine/import/shape_log.h"

#include "engine/base/text.h"
#include "engine/import/foreign_text.h"
#include "engine/import/layer_list.h"
#include "engine/import/logs/call_finder.h"
#include "engine/import/logs/log_line.h"

namespace opscope {

Preset read_shape_log(std::string_view text, const std::string& name,
                      const std::filesystem::path& file) {
  LayerList layers;
  std::string first_fault;
  for (const FoundCall& call : find_calls(text, file)) {
    try {
      layers.add_call(call.parse(), call.times);
    } catch (const Unsupported& reason) {
      layers.leave_out(reason.what(), Cost::slight, std::max<std::int64_t>(call.times, 1));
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
      "MIOpenDriver commands, a log of cuDNN, of a BLAS or of ggml, or keys");
}

bool is_pasted_log(std::string_view text) {
  text = trim(text);
  const std::string_view unnamed = text.substr(0, text.find_first_of("\"#"));
  return has_part(text, "\n") || find_onednn_call(text) || text.starts_with("--") ||
         has_any_part(unnamed,
                      {" --", "benchdnn ", "`", "-bench ", "[Trace]", "TunableOp_", "(type"}) ||
         take_miopen_call(text);
}

}  // namespace opscope
