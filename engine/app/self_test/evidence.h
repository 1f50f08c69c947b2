#pragma once

#include "engine/app/self_test/visit.h"

namespace opscope::self_test {

/// Fills a new folder, of under a megabyte, with what it takes to mend a failure without the
/// device. What is known already is written first, so that a stop loses only the rest:
///
///   failure.txt    the case, where it is wrong, and the smallest shape that fails alike
///   tensors.json   that shape's inputs, its output and the right one
///   *.log          what the libraries, and NVIDIA's compute-sanitizer, say of it
void gather_evidence(const Failure& failure, const std::filesystem::path& folder, double seconds,
                     const std::stop_token& stop);

}  // namespace opscope::self_test
