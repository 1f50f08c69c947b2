#include "engine/import/shape_log.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/import/benchdnn.h"
#include "engine/import/layer_list.h"
#include "engine/import/lines.h"
#include "engine/import/log_line.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

/// No call's text is longer. What is, is something else.
constexpr std::size_t max_call_length = 4096;

bool is_key(std::string_view word) {
  const std::size_t colon = word.find(':');
  return colon != std::string_view::npos && word.find('=', colon) != std::string_view::npos &&
         std::ranges::count(all_operators(), word.substr(0, colon), &Operator::name) > 0;
}

LoggedCall parse_key_call(std::string_view key) {
  return {{{.fields = parse_key_fields(key)}}};
}

LoggedCall parse_descriptor_call(std::string_view descriptor) {
  Layer layer = parse_benchdnn(descriptor);
  layer.fields.try_emplace("op", "conv_fwd");
  return {{layer}};
}

LoggedCall parse_batch_option(std::string_view option) {
  return {{}, "benchdnn's option " + std::string(option.substr(0, 80))};
}

/// Takes the next word off `line`. Blanks in quotes do not end it, and # ends the line.
std::string_view next_word(std::string_view& line) {
  std::size_t start = 0;
  while (start < line.size() && (line[start] == ' ' || line[start] == '\t')) {
    ++start;
  }
  std::size_t end = start;
  for (bool quoted = false;
       end < line.size() && (quoted || (line[end] != ' ' && line[end] != '\t' && line[end] != '#'));
       ++end) {
    quoted = quoted != (line[end] == '"');
  }
  const std::string_view word = line.substr(start, end - start);
  line.remove_prefix(line.substr(end).starts_with('#') ? line.size() : end);
  return word;
}

class LogReader {
 public:
  void read_line(std::string_view line) {
    if (line.find("_verbose,") != std::string_view::npos) {
      if (const std::optional<std::string_view> call = find_onednn_call(line)) {
        count(*call, parse_onednn_call);
      }
    } else if (const std::optional<std::string_view> call = find_miopen_call(line)) {
      count(*call, parse_miopen_call);
    } else {
      read_words(line);
    }
  }

  LayerList layers;

 private:
  /// A call that has been parsed.
  struct Seen {
    std::vector<std::pair<std::size_t, std::int64_t>> counts;  ///< By the number of the layer.
    std::string left_out;
  };

  void read_words(std::string_view line) {
    while (!line.empty()) {
      const std::string_view word = next_word(line);
      if (word.size() > max_call_length) {
        continue;
      }
      if (is_key(word)) {
        count(word, parse_key_call);
      } else if (looks_like_benchdnn(word)) {
        count(word, parse_descriptor_call);
      } else if (word.starts_with("--batch=") || word.starts_with("--mb=") ||
                 word.starts_with("--dir=") || word.starts_with("--dt=")) {
        count(word, parse_batch_option);
      }
    }
  }

  /// A log says the same few things many times, so each is parsed once.
  void count(std::string_view call, LoggedCall (*parse)(std::string_view)) {
    if (call.size() > max_call_length) {
      throw InputError(fmt::format("it is longer than {} characters", max_call_length));
    }
    const auto [entry, is_new] = seen_.try_emplace(call);
    Seen& seen = entry->second;
    if (is_new) {
      LoggedCall parsed = parse(call);
      seen.left_out = std::move(parsed.left_out);
      for (const Layer& layer : parsed.layers) {
        seen.counts.emplace_back(layers.add(layer), layer.count);
      }
    } else {
      for (const auto& [number, times] : seen.counts) {
        layers.repeat(number, times);
      }
    }
    if (!seen.left_out.empty()) {
      layers.leave_out(seen.left_out);
    }
  }

  std::unordered_map<std::string_view, Seen> seen_;
};

}  // namespace

Preset read_shape_log(std::string_view text, const std::string& name) {
  LogReader reader;
  for (Lines lines(text); lines.next();) {
    in_context([&] { return fmt::format("line {}", lines.number()); },
               [&] { reader.read_line(lines.line()); });
  }
  return std::move(reader.layers)
      .finish(name, false,
              "expected a table with a header row, benchdnn descriptors, ONEDNN_VERBOSE lines, "
              "MIOpenDriver lines or keys");
}

}  // namespace opscope
