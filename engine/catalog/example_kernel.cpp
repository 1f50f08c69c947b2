#include "engine/catalog/example_kernel.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <utility>

#include "engine/base/files.h"
#include "engine/base/names.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

using Blanks = std::map<std::string, std::string>;

std::string example_file(const char* name) {
  return read_file(library_folder() / "examples" / name, max_kernel_source_bytes);
}

/// Replaces each @NAME@.
std::string filled_in(std::string_view frame, const Blanks& blanks) {
  std::string text;
  for (std::size_t at = 0; (at = frame.find('@')) != std::string_view::npos;) {
    const std::size_t end = frame.find('@', at + 1);
    text.append(frame.substr(0, at))
        .append(blanks.at(std::string(frame.substr(at + 1, end - at - 1))));
    frame.remove_prefix(end + 1);
  }
  return text.append(frame);
}

/// From `opening` up to `closing` or the end.
std::string section_of(const std::string& text, const std::string& opening, const char* closing,
                       const Operator& op) {
  const std::size_t start = text.find(opening);
  if (start == std::string::npos) {
    throw InputError(fmt::format("there is no example for {}", op.name));
  }
  return std::string(trim(text.substr(start, text.find(closing, start + 1) - start)));
}

bool mentions(const std::string& code, const std::string& pattern) {
  return RE2::PartialMatch(code, "\\b" + pattern);
}

std::string python_example(const Problem& problem, Blanks blanks) {
  const std::string all = example_file("numpy_kernels.py");
  const auto function = [&](std::string_view name) {
    return section_of(all, fmt::format("\ndef {}(", name), "\n\n\n", *problem.op);
  };
  std::string& body = blanks["BODY"] = function(problem.op->name);
  for (const std::string helper :
       {"padded", "taps", "windows", "code_step", "masked_logits", "gelu_gate"}) {
    body.insert(0, mentions(body, helper + "\\(") ? function(helper) + "\n\n\n" : "");
  }
  blanks["INPUTS"] = join(names_of(problem.inputs(), &TensorSpec::name));
  blanks["OUTPUT"] = join(names_of(problem.outputs(), &TensorSpec::name));
  std::string line = "   ";
  for (const ShapeField& field : problem.full_shape().fields) {
    constexpr std::size_t longest_line = 80;
    if (line.size() > longest_line) {
      blanks["FIELDS"] += std::exchange(line, "   ") + '\n';
    }
    line += ' ' + field.name;
  }
  blanks["FIELDS"] += line;
  return filled_in(example_file("frame.py.in"), blanks);
}

std::string c_type(Dtype dtype) {
  return is_integer(dtype)
             ? fmt::format("{}int{}_t", dtype == Dtype::u8 ? "u" : "", 8 * size_of(dtype))
             : "float";
}

/// What differs between the CPU and CUDA. `arguments` are the tensors' names.
void add_loop(Blanks& blanks, const std::string& arguments, bool is_cuda) {
  if (!is_cuda) {
    blanks.insert({{"QUALIFIER", "static "}, {"ENTRY", ""}});
    blanks["LOOP"] = fmt::format(R"(#pragma omp parallel for num_threads(call->threads)
  for (int64_t i = 0; i < count; ++i) compute(s, {}, i);
  return OPSCOPE_OK;)",
                                 arguments);
    return;
  }
  blanks["QUALIFIER"] = "__device__ ";
  blanks["ENTRY"] = fmt::format(R"(
__global__ void compute_all(Sizes s, {}, int64_t count) {{
  const int64_t i = blockIdx.x * (int64_t)blockDim.x + threadIdx.x;
  if (i < count) compute(s, {}, i);
}}
)",
                                blanks["PARAMETERS"], arguments);
  blanks["LOOP"] = fmt::format(
      R"(  compute_all<<<(count + 127) / 128, 128, 0, (cudaStream_t)call->stream>>>(s, {}, count);
  const cudaError_t status = cudaGetLastError();
  return status == cudaSuccess ? OPSCOPE_OK : OPSCOPE_FAIL(cudaGetErrorString(status));)",
      arguments);
}

std::string c_example(const Problem& problem, Blanks blanks, bool is_cuda) {
  std::string body = section_of(example_file("bodies.c.in"),
                                fmt::format("\n== {}\n", problem.op->name), "\n== ", *problem.op);
  const auto take_line = [&] {
    std::string line = body.substr(0, body.find('\n'));
    body.erase(0, line.size() + 1);
    return line;
  };
  take_line();
  blanks["PART"] = take_line();
  blanks["COUNT"] = take_line();
  const std::string refused = take_line();
  blanks["BODY"] = body;
  blanks["REFUSAL"] = refused == "-"
                          ? ""
                          : fmt::format(
                                "  if (opscope_size(call, \"{0}\", 0) != 0) return "
                                "OPSCOPE_UNSUPPORTED(\"it takes only the default of {0}\");\n",
                                refused);
  std::vector<std::string> members;
  for (const ShapeField& field : problem.full_shape().fields) {
    if (mentions(body + ' ' + blanks["COUNT"], "s\\." + field.name + "\\b")) {
      members.push_back(field.name);
      blanks["SET_UP"] += fmt::format("  s.{0} = opscope_size(call, \"{0}\", 0);\n", field.name);
    }
  }
  blanks["MEMBERS"] = join(members);

  std::vector<TensorSpec> tensors = problem.inputs();
  const std::size_t inputs = tensors.size();
  std::ranges::copy(problem.outputs(), std::back_inserter(tensors));
  std::vector<std::string> parameters;
  for (const TensorSpec& tensor : tensors) {
    const bool is_output = parameters.size() >= inputs;
    const std::string output = tensors.size() == inputs + 1
                                   ? "output"
                                   : fmt::format("outputs[{}]", parameters.size() - inputs);
    const std::string type = (is_output ? "" : "const ") + c_type(tensor.dtype) + '*';
    blanks["SET_UP"] +=
        fmt::format("  {0} {1} = ({0})call->{2}.data;\n", type, tensor.name,
                    is_output ? output : fmt::format("inputs[{}]", parameters.size()));
    parameters.push_back(type + ' ' + tensor.name);
  }
  blanks["PARAMETERS"] = join(parameters);
  add_loop(blanks, join(names_of(tensors, &TensorSpec::name)), is_cuda);
  return filled_in(example_file("frame.c.in"), blanks);
}

}  // namespace

std::string example_kernel(const Operator& op, const std::filesystem::path& file) {
  const Language language = language_of(file).value_or(Language::library);
  if (language == Language::library) {
    throw InputError(fmt::format("an example's file must end in .py, .c, .cpp or .cu, not {}",
                                 in_quotes(file.string())));
  }
  const Dtype dtype = usual_plug_in_dtype(op);
  const Problem problem = example_problem(op, dtype);
  // The name stands in a comment, which it must not be able to end.
  const Blanks blanks{{"OP", op.name},
                      {"DTYPE", std::string(name_of(dtype))},
                      {"FILE", plug_in_name(file) + file.extension().string()}};
  return language == Language::python ? python_example(problem, blanks)
                                      : c_example(problem, blanks, language == Language::cuda);
}

std::string example_definition() {
  return example_file("definition.py.in");
}

std::string example_kernel(const PlugIn& definition, const std::filesystem::path& file) {
  if (language_of(file) != Language::python) {
    throw InputError(
        "an example for an op of your own must end in .py. For C, C++ or CUDA, write "
        "OPSCOPE_KERNEL(" +
        definition.name + ") as docs/operators.md shows");
  }
  // A statement at the top level goes on until a line starts in the first column again.
  std::string text = definition.source + '\n';
  RE2::GlobalReplace(
      &text,
      R"((?m)^(?:def (?:flops|touched_bytes|make_inputs|get_inputs|get_init_inputs)|sizes|inputs|weights|positive)\b.*\n(?:(?:[ \t)\]}].*)?\r?\n)*)",
      "");
  if (mentions(text, "class Model\\b")) {
    RE2::GlobalReplace(&text, R"(\bModel\b)", "ModelNew");
  } else if (std::isdigit(static_cast<unsigned char>(definition.name.front())) != 0) {
    throw InputError("no function can be named " + definition.name + ", so rename " +
                     definition.path);
  } else {
    RE2::GlobalReplace(&text, R"(\breference\b)", definition.name);
  }
  return std::string(trim(text)) + '\n';
}

}  // namespace opscope
