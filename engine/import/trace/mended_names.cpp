#include "engine/import/trace/mended_names.h"

#include <algorithm>
#include <utility>

#include "engine/base/json.h"

namespace opscope::trace_import {
namespace {

/// The profiler has an event's name and its pid side by side, on one line.
void append_mended(std::string_view line, std::string& text) {
  constexpr std::string_view opening = R"("name": ")";
  const std::size_t found = line.find(opening);
  const std::size_t start = found == std::string_view::npos ? found : found + opening.size();
  const std::size_t end = line.find(R"(", "pid": )", start);
  const std::string_view name =
      end == std::string_view::npos ? "" : line.substr(start, end - start);
  const auto is_odd = [](char letter) {
    return letter == '"' || letter == '\\' || static_cast<signed char>(letter) < ' ';
  };
  if (std::ranges::none_of(name, is_odd) ||
      nlohmann::json::accept(R"({"": ")" + std::string(name) + R"("})")) {
    text += line;
    return;
  }
  text.append(line.substr(0, start - 1))
      .append(nlohmann::json(name).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace))
      .append(line.substr(end + 1));
}

}  // namespace

MendedNames::int_type MendedNames::underflow() {
  constexpr std::streamsize chunk = 1 << 18;
  std::string raw = std::exchange(unfinished_line_, {});
  const std::size_t kept = raw.size();
  raw.resize(kept + chunk);
  raw.resize(kept + source_.sgetn(raw.data() + kept, chunk));
  lines_.clear();
  std::string_view rest = raw;
  for (std::size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
    append_mended(rest.substr(0, end + 1), lines_);
    rest.remove_prefix(end + 1);
  }
  // A line that is longer than a chunk is from another program, which writes JSON.
  (lines_.empty() ? lines_ : unfinished_line_) = rest;
  setg(lines_.data(), lines_.data(), lines_.data() + lines_.size());
  return lines_.empty() ? traits_type::eof() : traits_type::to_int_type(lines_[0]);
}

}  // namespace opscope::trace_import
