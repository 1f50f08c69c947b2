#include "engine/import/logs/library_log.h"

#include <fmt/format.h>

#include <list>

#include <utility>

#include "engine/base/names.h"
#include "engine/import/foreign_shapes.h"
#include "engine/import/foreign_text.h"
#include "engine/import/lines.h"
#include "engine/import/logs/log_line.h"
#include "engine/import/pattern.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"
#include "engine/ops/weight_types.h"

namespace opscope {
namespace {

/// In our words, if we have the type.
std::string blas_type(std::string_view given) {
  static const Fields others{{"r_16bf", "bf16"}, {"r_16f", "f16"}, {"r_32f", "f32"}, {"r_8i", "s8"},
                             {"r_32i", "s32"},   {"s", "f32"},     {"h", "f16"}};
  std::string name = to_lower(given);
  name.resize(name.size() - (name.ends_with("_r") ? 2 : 0));
  if (has_part(name, "e4m3") || name.starts_with("f8")) {
    return "f8";
  }
  return others.contains(name) ? others.at(name) : canonical_dtype_name(name);
}

/// BLAS is column-major, so its A is our weights, and its m our n.
LoggedCall blas_product(Fields said) {
  if (const std::string& function = said["function"];
      !function.empty() && function != "matmul" && !function.starts_with("gemm")) {
    throw Unsupported("the BLAS function " + in_quotes(function));
  }
  if (!said["grouped"].empty()) {
    throw Unsupported("a grouped product");
  }
  const auto is_transposed = [&](const char* name) {
    return !said[name].empty() && to_lower(said[name]) != "n";
  };
  said.try_emplace("k", said[is_transposed("trans_a") ? "rows_a" : "cols_a"]);
  if (!said["row_major"].empty()) {
    std::swap(said["m"], said["n"]);
    std::swap(said["trans_a"], said["trans_b"]);
    std::swap(said["type_a"], said["type_b"]);
  }
  Fields fields;
  for (const auto& [ours, theirs] : {std::pair{"m", "n"}, {"n", "m"}, {"k", "k"}}) {
    fields[ours] = std::to_string(parse_integer(said[theirs], theirs, 1, max_dimension));
  }
  const auto type_of = [&](const char* name) {
    return blas_type(said[name].empty() ? said["type"] : said[name]);
  };
  const std::string input = type_of("type_b");
  const bool is_batched = !said["batch"].empty() && said["batch"] != "1";
  const bool is_linear = !is_batched && is_transposed("trans_a") && !is_transposed("trans_b") &&
                         input != "s8" && input != "tf32";
  fields["op"] = is_linear ? "linear" : "matmul";
  if (is_batched) {
    fields["batch"] = said["batch"];
  }
  LoggedCall call;
  call.add({.fields = fields}, {{input, is_transposed("trans_b") ? "ba" : ""},
                                {type_of("type_a")},
                                {input == "f8" || input == "s8" ? "" : type_of("type_out")}});
  if (!said["tf32"].empty() && input == "f32") {
    call.left_out.emplace_back("TF32, in which a product ran, and which the dtype tf32 would time");
  }
  if (!said["epilogue"].empty()) {
    call.left_out.emplace_back("the bias or the activation of a product");
  }
  return call;
}

/// Its m is our n. `bs` counts the weights' matrices, and `nr` the inputs that share each.
LoggedCall ggml_product(Fields said) {
  if (said["function"] != "MUL_MAT") {
    throw Unsupported("ggml's " + shortened(said["function"], 40));
  }
  std::vector<std::int64_t> rows = parse_sizes(said["nr"], ',', "nr");
  rows.push_back(parse_integer(said["n"], "n", 1, max_dimension));
  const std::int64_t batch = product_of(parse_sizes(said["bs"], ',', "bs"), "bs");
  const std::string weights = to_lower(said["type_a"]);
  const bool is_known = contains(weight_names(), weights);
  const bool is_plain = is_known && names_a_dtype(weights);
  if (!is_known || (batch > 1 && !is_plain)) {
    throw Unsupported(fmt::format("a {}product with weights in {}", batch > 1 ? "batched " : "",
                                  shortened(said["type_a"], 20)));
  }
  const Fields fields = parse_key_fields(fmt::format(
      "{}m={},n={},k={}{}", batch > 1 ? fmt::format("matmul:batch={},", batch) : "linear:",
      product_of(rows, "n"), said["m"], said["k"], is_plain ? "" : ",weights=" + weights));
  if (!is_plain && weights.ends_with("_k")) {
    throw Unsupported(fmt::format(
        "a product with weights in {}, which --shape linear:m={},n={},k={},weights={} would time",
        said["type_a"], fields.at("m"), shortened(said["m"], 20), shortened(said["k"], 20),
        weights));
  }
  LoggedCall call;
  call.add({.fields = fields}, {{is_plain ? weights : said["type_b"]}});
  if (is_plain && weights != said["type_b"]) {
    call.left_out.push_back(
        fmt::format("{} input of a product, timed as {}", shortened(said["type_b"], 20), weights));
  }
  if (!said["per"].empty() && said["per"] != "0,1,2,3") {
    call.left_out.emplace_back("permuted operands of a product, timed as row-major");
  }
  return call;
}

LoggedCall cudnn_call(Fields said) {
  static const Fields ops{{"ConvolutionForward", "conv_fwd"},
                          {"ConvolutionBiasActivationForward", "conv_fwd"},
                          {"ConvolutionBackwardData", "conv_bwd_data"},
                          {"ConvolutionBackwardFilter", "conv_bwd_weights"}};
  const std::string function = said["function"];
  if (!ops.contains(function)) {
    throw Unsupported("cudnn" + shortened(function, 60));
  }
  LoggedCall call = cudnn_convolution(ops.at(function), std::move(said));
  if (has_part(function, "Bias")) {
    call.left_out.emplace_back("the bias and the activation of a convolution");
  }
  return call;
}

/// For each quantity, a pattern whose one group is its value.
using Patterns = std::vector<std::pair<std::string, std::string>>;

Patterns bench_options() {
  const auto option = [](const char* names) {
    return fmt::format(R"((?i)\s(?:{})[= ]+([\w.]+))", names);
  };
  return {{"m", option("--?m|--sizem")},
          {"n", option("--?n|--sizen")},
          {"k", option("--?k|--sizek")},
          {"batch", option("--batch_count|--batch")},
          {"trans_a", option("--trans(?:pose)?a")},
          {"trans_b", option("--trans(?:pose)?b")},
          {"type", option("-r|--precision")},
          {"type_a", option("--a_type")},
          {"type_b", option("--b_type")},
          {"type_out", option("--d_type")},
          {"function", option("-f|--function")},
          {"grouped", R"(--(grouped_gemm)(?:\s*$|\s+[^0\s]))"},
          {"tf32", R"((xf32_r|--math_mode[= ]+1))"},
          {"epilogue", R"(--(bias_vector(?:\s*$|\s+[^0\s])|activation_type[= ]+[^n\s]))"}};
}

Patterns lt_descriptors() {
  const auto in = [](const char* descriptor, const char* name) {
    return fmt::format(R"({}=\[[^\]]*?\b{}=(\w+))", descriptor, name);
  };
  return {{"m", in("Ddesc", "rows")},
          {"n", in("Ddesc", "cols")},
          {"rows_a", in("Adesc", "rows")},
          {"cols_a", in("Adesc", "cols")},
          {"batch", in("Ddesc", "batch_?[Cc]ount")},
          {"trans_a", R"((?i)transa=OP_(\w))"},
          {"trans_b", R"((?i)transb=OP_(\w))"},
          {"type_a", in("Adesc", "type")},
          {"type_b", in("Bdesc", "type")},
          {"type_out", in("Ddesc", "type")},
          {"row_major", R"(Ddesc=\[[^\]]*(ORDER_ROW))"},
          {"tf32", "(FAST_TF32|XF32)"},
          {"epilogue", "epilogue=EPILOGUE_([^D]|D[^E])"}};
}

Patterns cudnn_descriptors() {
  const auto in = [](const char* descriptor, const char* name) {
    return fmt::format(R"((?s)\b{}Desc:.*?\b{}:[^\n]*?val=(\[.*?\]|\w+))", descriptor, name);
  };
  return {{"function", R"(cudnn(\w+)\(\) called)"}, {"data_type", in("d?x", "dataType")},
          {"input: dimA", in("d?x", "dimA")},       {"input: strideA", in("d?x", "strideA")},
          {"weight: dimA", in("d?w", "dimA")},      {"weight: tensor_format", in("d?w", "format")},
          {"output: dimA", in("d?y", "dimA")},      {"padding", in("conv", "padA")},
          {"stride", in("conv", "strideA")},        {"dilation", in("conv", "dilationA")},
          {"groups", in("conv", "groupCount")}};
}

/// One way in which a call is written.
class Form {
 public:
  /// `marker` is in each such call, and the one group of `call` cuts that out of its line.
  Form(const char* marker, const char* call, const Patterns& patterns, Fields defaults,
       LoggedCall (*make)(Fields))
      : marker_(marker), call_(call, RE2::Latin1), defaults_(std::move(defaults)), make_(make) {
    for (const auto& [name, pattern] : patterns) {
      quantities_.try_emplace(name, pattern, RE2::Latin1);
    }
  }

  bool is_in(std::string_view text) const { return has_part(text, marker_); }

  std::optional<std::string> call_in(std::string_view line) const {
    std::string call;
    if (!is_in(line) || !RE2::PartialMatch(to_re2(line), call_, &call)) {
      return std::nullopt;
    }
    static const RE2 address("=0[xX][0-9a-fA-F]+");
    RE2::GlobalReplace(&call, address, "");
    return call;
  }

  LoggedCall parse(std::string_view call) const {
    Fields said = defaults_;
    for (const auto& [name, pattern] : quantities_) {
      if (std::string value; RE2::PartialMatch(to_re2(call), pattern, &value)) {
        said[name] = value;
      }
    }
    return make_(std::move(said));
  }

 private:
  std::string marker_;
  RE2 call_;
  std::map<std::string, RE2> quantities_;
  Fields defaults_;
  LoggedCall (*make_)(Fields);
};

constexpr const char* results_marker = "BLAS results:";

const std::list<Form>& forms() {
  static const std::list<Form> all = [] {
    const Fields sizes{{"n", "128"}, {"k", "128"}};
    const auto with_type = [&](const char* type) {
      Fields fields = sizes;
      fields["type"] = type;
      return fields;
    };
    std::list<Form> list;
    list.emplace_back("[Trace][", R"((\[Trace\]\[\w*[mM]atmul\].*))", lt_descriptors(), Fields(),
                      blas_product);
    list.emplace_back("hipblaslt-bench", R"((hipblaslt-bench\S*\s+-[^|;&>#`]*))", bench_options(),
                      with_type("f16"), blas_product);
    list.emplace_back("rocblas-bench", R"((rocblas-bench\S*\s+-[^|;&>#`]*))", bench_options(),
                      with_type("f32"), blas_product);
    list.emplace_back(results_marker, "^(BLAS results: --.*)", bench_options(), Fields(),
                      blas_product);
    list.emplace_back("TunableOp_", R"((\w*Gemm\w*TunableOp_\w+\W+[tn]{2}_\w+))",
                      Patterns{{"m", R"(\W[tn]{2}_(\d+))"},
                               {"n", R"(\W[tn]{2}_\d+_(\d+))"},
                               {"k", R"(\W[tn]{2}_\d+_\d+_(\d+))"},
                               {"batch", R"(_B_(\d+))"},
                               {"trans_a", R"(\W([tn])[tn]_\d)"},
                               {"trans_b", R"(\W[tn]([tn])_\d)"},
                               {"type", R"(TunableOp_(Float8_[^_]+|[^_]+))"},
                               {"epilogue", "(AndBias)"}},
                      Fields(), blas_product);
    list.emplace_back("type", R"-(\b([A-Z][A-Z0-9_]+(?:\(|",")type\w*=[^)"]*))-",
                      Patterns{{"function", R"(^(\w+))"},
                               {"type_a", R"(type_a=(\w+))"},
                               {"type_b", R"(type_b=(\w+))"},
                               {"m", R"(,m=(\d+))"},
                               {"n", R"(,n=(\d+))"},
                               {"k", R"(,k=(\d+))"},
                               {"bs", R"(bs=\[(.*?)\])"},
                               {"nr", R"(nr=\[(.*?)\])"},
                               {"per", R"(per=\[(.*?)\])"}},
                      Fields{{"bs", "1"}, {"nr", "1"}}, ggml_product);
    // Only calls that compute. It comes first, as its text has "type" too.
    list.emplace_front("() called",
                       R"(function (cudnn(?:[A-Z][a-zA-Z]*)?(?:Forward|Backward|)"
                       R"(BackendExecute)\w*\(\) called))",
                       cudnn_descriptors(), Fields(), cudnn_call);
    return list;
  }();
  return all;
}

bool is_results_header(std::string_view line) {
  static const RE2 leading_size(R"((?i)(^|[,;\t:])[ "]*lda[ "]*($|[,;\t]))", RE2::Latin1);
  static const RE2 transposition(R"((?i)trans ?a\b)", RE2::Latin1);
  return has_any_part(line, {"lda", "Lda", "LDA"}) &&
         RE2::PartialMatch(to_re2(line), leading_size) &&
         RE2::PartialMatch(to_re2(line), transposition);
}

}  // namespace

bool LibraryLines::take(std::string_view line) {
  if (take_cudnn_line(line) || take_results_line(line)) {
    return true;
  }
  for (const Form& form : forms()) {
    if (const std::optional<std::string> call = form.call_in(line)) {
      if (&form != &forms().front()) {
        found_(*call, 1);
      } else if (!has_any_part(*call, {"cudnnGet", "cudnnFind"})) {
        cudnn_call_ = *call + '\n';
      }
      return true;
    }
  }
  return false;
}

void LibraryLines::finish() {
  if (!cudnn_call_.empty()) {
    found_(std::exchange(cudnn_call_, {}), 1);
  }
}

/// Its arguments follow a call, a line for each. Those with addresses and times are passed over.
bool LibraryLines::take_cudnn_line(std::string_view line) {
  constexpr std::size_t longest_call = 4000;
  const std::size_t start = cudnn_call_.empty() ? std::string_view::npos : line.find("i! ");
  if (start == std::string_view::npos) {
    finish();
    return false;
  }
  if (cudnn_call_.size() < longest_call &&
      has_any_part(line, {"Desc:", "val=[", "dataType:", "format:", "groupCount:"})) {
    cudnn_call_.append(trim(line.substr(start + 2))).push_back('\n');
  }
  return true;
}

/// A row of a benchmark's results reads as the options that its columns name.
bool LibraryLines::take_results_line(std::string_view line) {
  if (is_results_header(line)) {
    separator_ = std::ranges::max({',', ';', '\t'}, {},
                                  [&](char mark) { return std::ranges::count(line, mark); });
    columns_ = split(without_marks(line.substr(line.find(':') + 1), "\""), separator_);
    return true;
  }
  if (columns_.empty()) {
    return false;
  }
  const std::vector<std::string> cells = split(without_marks(line, "\""), separator_);
  if (2 * cells.size() < columns_.size()) {
    return false;
  }
  std::string call = results_marker;
  for (std::size_t i = 0; i < std::min(cells.size(), columns_.size()); ++i) {
    call += fmt::format(" --{} {}", columns_[i], cells[i]);
  }
  found_(call, 0);  // Its command may stand above it, and each algorithm has a row.
  return true;
}

LoggedCall parse_library_call(std::string_view call) {
  return std::ranges::find_if(forms(), [&](const Form& form) { return form.is_in(call); })
      ->parse(call);
}

bool is_library_csv(std::string_view text) {
  constexpr std::size_t most_lines = 100;
  constexpr std::size_t beginning = 1 << 16;
  for (Lines lines(text.substr(0, beginning)); lines.next() && lines.number() <= most_lines;) {
    if (has_any_part(lines.line(), {"TunableOp_", R"("MUL_MAT","type_a=)"}) ||
        is_results_header(lines.line())) {
      return true;
    }
  }
  return false;
}

}  // namespace opscope
