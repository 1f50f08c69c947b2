#include "kernels/cuda/harness/checks.h"
#include "kernels/cuda/harness/read_element.h"
#include "kernels/reference/conv.h"

namespace opscope::cuda {
namespace {

using reference::Tally;

__device__ Tally factor(const Elements& tensor, std::int64_t i) {
  return read_element(tensor, i);
}

__device__ Tally factor(const Tally* folded, std::int64_t i) {
  return folded[i];
}

/// Every member must call it with its share.
template <class Members>
__device__ void write_total(const Tally& share, Tally& target) {
  const auto add = [](auto a, auto b) { return a + b; };
  const Tally total{Members::reduce(share.sum, add), Members::reduce(share.squares, add),
                    Members::reduce(static_cast<unsigned long long>(share.exact), add)};
  if (Members::lane() == 0) {
    target = total;
  }
}

/// Without `indices`, of the first `count` elements.
template <class Members, class Operand>
__global__ void sum_terms(ConvShape shape, ConvPass pass, Operand first, Operand second,
                          const std::int64_t* indices, std::int64_t count, Tally* sums) {
  for (std::int64_t item = Members::first(); item < count; item += Members::count()) {
    Tally share;
    reference::for_each_conv_term(
        shape, pass, indices ? indices[item] : item,
        [&](std::int64_t i, std::int64_t j) { share += factor(first, i) * factor(second, j); },
        {Members::lane(), Members::size});
    write_total<Members>(share, sums[item]);
  }
}

template <class Members>
__global__ void fold_middle(reference::Folding folding, Elements tensor, Tally* folded) {
  for (std::int64_t item = Members::first(); item < folding.folded_size();
       item += Members::count()) {
    const std::int64_t outer = item / folding.inner;
    const std::int64_t start = outer * folding.middle * folding.inner + item % folding.inner;
    Tally share;
    for (std::int64_t i = Members::lane(); i < folding.middle; i += Members::size) {
      share += folding.weight(outer, i) * read_element(tensor, start + i * folding.inner);
    }
    write_total<Members>(share, folded[item]);
  }
}

/// A block shares each sum if they are long, and too few to give every thread one.
bool block_per_sum(const Queue& queue, std::int64_t sums, std::int64_t steps) {
  return steps >= block_size && sums < std::int64_t{block_size} * queue.multiprocessors;
}

template <class Operand>
void start_sums(const Queue& queue, const ConvShape& shape, ConvPass pass, const Operand& first,
                const Operand& second, const std::int64_t* indices, std::int64_t count,
                Tally* sums) {
  const bool shared = block_per_sum(queue, count, reference::shareable_steps(shape, pass));
  launch(queue, shared ? count : Thread::blocks_for(count),
         shared ? sum_terms<Block, Operand> : sum_terms<Thread, Operand>, shape, pass, first,
         second, indices, count, sums);
}

}  // namespace

void sum_products(const Queue& queue, const ConvShape& shape, ConvPass pass, const Elements& first,
                  const Elements& second, const std::int64_t* indices, std::int64_t count,
                  Tally* sums) {
  start_sums(queue, shape, pass, first, second, indices, count, sums);
}

void fold(const Queue& queue, const reference::Folding& folding, const Elements& tensor,
          Tally* folded) {
  const std::int64_t count = folding.folded_size();
  const bool shared = block_per_sum(queue, count, folding.middle);
  launch(queue, shared ? count : Thread::blocks_for(count),
         shared ? fold_middle<Block> : fold_middle<Thread>, folding, tensor, folded);
}

void convolve_folded(const Queue& queue, const reference::ProjectionPlan& plan, const Tally* first,
                     const Tally* second, Tally* result) {
  start_sums(queue, plan.shape, plan.pass, first, second, nullptr, plan.result.folded_size(),
             result);
}

}  // namespace opscope::cuda
