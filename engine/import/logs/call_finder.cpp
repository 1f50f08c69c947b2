#include "engine/import/logs/call_finder.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "engine/base/files.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/import/foreign_text.h"
#include "engine/import/layer_list.h"
#include "engine/import/logs/benchdnn_options.h"
#include "engine/import/logs/library_log.h"
#include "engine/import/logs/log_line.h"
#include "engine/import/logs/pasted_text.h"
#include "engine/import/pattern.h"
#include "engine/import/sweep.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

/// No call's text is longer. What is, is something else.
constexpr std::size_t max_call_length = 4096;
constexpr double max_problems = 500'000;
constexpr std::size_t max_include_depth = 16;
constexpr std::int64_t max_includes = 10'000;
constexpr std::int64_t max_included_bytes = 16 * mebibyte;

LoggedCall parse_key_call(std::string_view key) {
  return {{{.fields = parse_key_fields(key)}}};
}

LoggedCall only_left_out(std::string_view what) {
  return {{}, {std::string(what)}};
}

/// Looks a text up without copying it.
struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard's name.
};
using CallsByText = std::unordered_map<std::string, FoundCall*, TextHash, std::equal_to<>>;

class CallFinder {
 public:
  // NOLINTBEGIN(misc-no-recursion): through included files, to a limited depth.
  void read_text(std::string_view text, const fs::path& file) {
    options_.take_driver_from(file);
    descriptors_ = nullptr;
    open_files_.push_back({file});
    for (JoinedLines lines(text); lines.next();) {
      open_files_.back().line = lines.number();
      read_line(lines.line());
    }
    end_dump();
    libraries_.finish();
    open_files_.pop_back();
  }

  std::deque<FoundCall> calls;

 private:
  using Parser = LoggedCall (*)(std::string_view);

  struct OpenFile {
    fs::path path;
    std::size_t line = 0;
  };

  void read_line(std::string_view line) {
    const std::size_t marker = line.find("_verbose,");
    if (marker != std::string_view::npos && line.find(" --") > marker) {
      if (const std::optional<std::string_view> call = find_onednn_call(line)) {
        count(*call, parse_onednn_call);
      }
    } else if (!libraries_.take(line) && !read_dump_line(line) && !read_miopen_calls(line)) {
      while (!line.empty()) {
        read_word(take_word(line));
      }
    }
  }

  void read_word(std::string_view word) {
    if (word.size() < 3 || word.size() > max_call_length) {
      return;
    }
    if (word.starts_with("--batch=")) {
      include(word.substr(word.find('=') + 1));
    } else if (word.starts_with("--")) {
      read_option(word);
    } else if (word.ends_with("benchdnn") || word.ends_with("benchdnn.exe") || word == "__REPRO") {
      options_ = {};  // Another command begins.
      read_option("--reset");
    } else if (starts_a_key(word)) {
      count(word, parse_key_call);
    } else if (options_.is_descriptor(word)) {
      count_descriptor(word);
    }
  }

  void include(std::string_view quoted_name) {
    const std::string name = without_marks(quoted_name, quote_marks);
    std::error_code error;
    fs::path file = open_files_.back().path.parent_path() / name;
    file = fs::canonical(fs::is_regular_file(file, error) ? file : fs::path(name), error);
    if (error || !fs::is_regular_file(file, error)) {
      count("benchdnn's file " + in_quotes(name) + ", which is not there", only_left_out);
      return;
    }
    require_room_for(file);
    read_text(read_file(file, max_included_bytes), file);
  }
  // NOLINTEND(misc-no-recursion)

  void require_room_for(const fs::path& file) {
    std::error_code error;
    if (std::ranges::any_of(open_files_, [&](const OpenFile& open) {
          return fs::equivalent(open.path, file, error);
        })) {
      refuse(in_quotes(file.filename().string()) + " includes itself");
    }
    if (open_files_.size() > max_include_depth) {
      refuse(fmt::format("--batch is past the limit of {} files deep", max_include_depth));
    }
    included_bytes_ += std::min<std::uintmax_t>(fs::file_size(file, error), max_included_bytes + 1);
    if (++includes_ > max_includes || included_bytes_ > max_included_bytes) {
      refuse(fmt::format("--batch is past the limit of {} files or {} in all", max_includes,
                         format_bytes(max_included_bytes)));
    }
  }

  void read_option(std::string_view word) {
    constexpr std::string_view match = "--match=";
    const bool names_driver = BenchdnnOptions::names_a_driver(word);
    if (word.starts_with(match)) {
      const std::string pattern = without_marks(word.substr(match.size()), quote_marks);
      RE2::Options small(RE2::Latin1);
      small.set_log_errors(false);
      small.set_max_mem(std::int64_t{1} << 16);
      match_.emplace(pattern, small);
    } else if (!names_driver || open_files_.size() == 1 || word.substr(2) != options_.driver()) {
      if (names_driver || word == "--reset") {
        match_.reset();
      }
      options_.read(word);
      descriptors_ = nullptr;
    }
  }

  bool read_miopen_calls(std::string_view line) {
    // A search for the best algorithm is no call.
    const bool runs = !has_part(line, "LogCmdFind");
    bool has_call = false;
    while (const std::optional<std::string_view> call = take_miopen_call(line)) {
      count(*call, parse_miopen_call, runs ? 1 : 0);
      has_call = true;
    }
    return has_call;
  }

  /// Returns whether the line is a part of a dump.
  bool read_dump_line(std::string_view line) {
    const auto has = [&](std::string_view text) { return has_part(line, text); };
    if (trim(line).ends_with(cudnn_dump_title)) {
      end_dump();
    } else if (!dump_.empty() && is_whole_cudnn_dump(dump_)) {
      // Strides and addresses follow, and then perhaps the pass.
      const bool goes_on = (has("strideA") || has("addresses:") || has(": 0x")) && !has("--");
      dump_.append(has(" algorithm: ") ? line : "");
      if (!goes_on) {
        end_dump();
      }
      return goes_on;
    } else if (dump_.empty() || has("--") || (!has(" = ") && !has("Descriptor"))) {
      return false;
    }
    dump_.append(line).append("\n");
    if (dump_.size() > max_call_length) {
      end_dump();
    }
    return true;
  }

  void end_dump() {
    if (!dump_.empty()) {
      count(std::exchange(dump_, {}), parse_cudnn_dump);
    }
  }

  void count(std::string_view text, Parser parse, std::int64_t times = 1) {
    if (text.size() > max_call_length) {
      text = "a call that is longer than 4,096 characters";
      parse = only_left_out;
    }
    CallsByText& known = by_parser_[parse];
    auto found = known.find(text);
    if (found == known.end()) {
      if (parse != only_left_out && (parse != parse_onednn_call || is_onednn_layer(text))) {
        tally_.add(text);
      }
      found = known.emplace(text, &add_call(std::bind_front(parse, std::string(text)), 1)).first;
    }
    found->second->times += times;
  }

  void count_descriptor(std::string_view text) {
    if (match_ && !RE2::PartialMatch(to_re2(text), *match_)) {
      count(match_->ok() ? "a descriptor that --match does not take"
                         : "a descriptor after a --match that cannot be read",
            only_left_out);
      return;
    }
    if (!descriptors_) {
      descriptors_ = &by_options_[options_];
      if (!descriptors_->options) {
        descriptors_->options = std::make_shared<const BenchdnnOptions>(options_);
      }
    }
    FoundCall*& call = descriptors_->calls[std::string(text)];
    if (!call) {
      for (const std::string& batch : options_.batch_sizes(text)) {
        tally_.add(fmt::format("{} {}", text, batch));
      }
      call = &add_call(
          std::bind_front(&BenchdnnOptions::problems_of, descriptors_->options, std::string(text)),
          options_.combinations());
    }
    ++call->times;
  }

  FoundCall& add_call(std::function<LoggedCall()> parse, double problems) {
    if (problems > max_cases && problems <= max_problems) {
      refuse(TooManyLayers().what());
    }
    problems_ += problems;
    if (problems_ > max_problems) {
      refuse(fmt::format("it is past the limit of {} different calls", max_problems));
    }
    return calls.emplace_back(FoundCall{std::move(parse), place()});
  }

  std::string place() const {
    const auto& [path, line] = open_files_.back();
    return fmt::format("{}line {}", open_files_.size() > 1 ? path.filename().string() + ", " : "",
                       line);
  }

  [[noreturn]] void refuse(const std::string& reason) const {
    throw InputError(place() + ": " + reason);
  }

  struct Descriptors {
    std::shared_ptr<const BenchdnnOptions> options;
    CallsByText calls;
  };

  std::vector<OpenFile> open_files_;
  std::int64_t includes_ = 0;
  std::uintmax_t included_bytes_ = 0;
  double problems_ = 0;
  LayerTally tally_;
  std::string dump_;
  LibraryLines libraries_{[this](std::string_view call, std::int64_t times) {
    count(call, parse_library_call, times);
  }};
  BenchdnnOptions options_;
  std::optional<RE2> match_;
  std::map<Parser, CallsByText> by_parser_;
  std::map<BenchdnnOptions, Descriptors> by_options_;
  Descriptors* descriptors_ = nullptr;  ///< Those of `options_`, once they have been looked up.
};

}  // namespace

std::deque<FoundCall> find_calls(std::string_view text, const fs::path& file) {
  CallFinder finder;
  finder.read_text(text, file);
  return std::move(finder.calls);
}

}  // namespace opscope
