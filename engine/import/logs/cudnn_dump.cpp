// The dump has lines of `name = value`: the convolution's, and then those of "input:", "output:"
// and "weight:". A logger may have put something before each.

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/names.h"
#include "engine/import/foreign_shapes.h"
#include "engine/import/foreign_text.h"
#include "engine/import/lines.h"
#include "engine/import/logs/log_line.h"
#include "engine/ops/convolution/conv_fields.h"

namespace opscope {
namespace {

class CudnnDump {
 public:
  explicit CudnnDump(Fields values) : values_(std::move(values)) {}

  explicit CudnnDump(std::string_view text) {
    std::string section;
    for (Lines lines(text); lines.next();) {
      const std::string_view line = lines.line();
      for (const char* title : {"input: ", "output: ", "weight: "}) {
        section = has_part(line, title) ? title : section;
      }
      if (const std::size_t equals = line.find(" = "); equals != std::string_view::npos) {
        const std::string_view name = line.substr(0, equals);
        values_[section + std::string(name.substr(name.find_last_of(" \t") + 1))] =
            trim(line.substr(equals + 3));
      }
    }
  }

  std::string text(const std::string& name) const {
    return values_.contains(name) ? values_.at(name) : "";
  }

  std::vector<std::int64_t> numbers(const std::string& name, std::size_t least) const {
    std::vector<std::int64_t> all = parse_sizes(without_marks(text(name), "[]"), ',', name, 0);
    if (all.size() < least) {
      throw InputError(fmt::format("the cuDNN dump's {} needs {}", name, counted(least, "number")));
    }
    return all;
  }

 private:
  Fields values_;
};

std::string dumped_type(const std::string& name) {
  constexpr std::string_view prefix = "CUDNN_DATA_";
  return name.starts_with(prefix) ? canonical_dtype_name(name.substr(prefix.size()))
                                  : throw InputError("the cuDNN dump has no data_type");
}

std::string dumped_op(std::string_view lines) {
  if (has_part(lines, "Backward data algorithm")) {
    return "conv_bwd_data";
  }
  return has_part(lines, "Backward filter algorithm") ? "conv_bwd_weights" : "conv_fwd";
}

LoggedCall dumped_convolution(const std::string& op, const CudnnDump& dump) {
  const std::vector<std::int64_t> x = dump.numbers("input: dimA", 4);
  const std::vector<std::int64_t> w = dump.numbers("weight: dimA", x.size());
  const std::size_t rank = std::min<std::size_t>(x.size() - 2, 3);
  ConvShape shape{x[0], x[1], w[0], dump.numbers("groups", 1)[0], rank == 3};
  for (std::size_t i = 0; i < rank; ++i) {
    const std::int64_t pad = dump.numbers("padding", rank)[i];
    shape.axes[3 - rank + i] = {x[2 + i],
                                w[2 + i],
                                std::max<std::int64_t>(dump.numbers("stride", rank)[i], 1),
                                dump.numbers("dilation", rank)[i],
                                pad,
                                pad};
  }
  if (w[1] * shape.groups != shape.c || dump.numbers("output: dimA", 4) != output_dims(shape)) {
    throw InputError("the cuDNN dump's sizes are not those of one convolution");
  }
  // Where the strides allow both layouts, the weights tell.
  const bool is_channels_last = dump.text("weight: tensor_format").ends_with("NHWC");
  const std::string layout =
      is_channels_last ? "nhwc" : layout_of_strides(x, dump.numbers("input: strideA", x.size()));
  const std::string type = dumped_type(dump.text("data_type"));
  LoggedCall logged;
  logged.add({.fields = parse_key_fields(op + ':' + to_shape(shape, Dtype::f32).key())},
             {{type, layout}});
  if (type == "f32" && dump.text("allow_tf32") == "true") {
    logged.left_out.emplace_back("TF32, which the dump allows and the dtype tf32 would time");
  }
  return logged;
}

}  // namespace

bool is_whole_cudnn_dump(std::string_view lines) {
  return lines.find("dimA = ", lines.find("weight: ")) != std::string_view::npos;
}

LoggedCall parse_cudnn_dump(std::string_view lines) {
  return dumped_convolution(dumped_op(lines), CudnnDump(lines));
}

LoggedCall cudnn_convolution(const std::string& op, Fields values) {
  return dumped_convolution(op, CudnnDump(std::move(values)));
}

}  // namespace opscope
