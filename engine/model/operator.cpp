#include "engine/model/operator.h"

namespace opscope {

Tensors Operator::make_inputs(const Problem& problem, const DataSource& source) const {
  Tensors tensors;
  for (const TensorSpec& spec : inputs(problem)) {
    tensors.push_back(source.draw(spec, tensors.size()));
  }
  return tensors;
}

}  // namespace opscope
