#pragma once

#include <span>

#include "engine/document/arrangement.h"
#include "engine/model/problem.h"
#include "engine/wording/labels.h"

namespace opscope {

/// The case that each row of a table is about.
using RowCases = std::span<const Case* const>;

class CaseRows final : public RowSubjects {
 public:
  explicit CaseRows(RowCases cases) : cases_(cases) {}

  std::vector<std::string> groups(Grouping grouping) const override;
  std::string words(std::size_t row) const override { return case_label(*cases_[row]); }
  std::string whole(std::size_t row) const override {
    return cases_[row]->origin.network ? cases_[row]->origin.network->name : cases_[row]->preset;
  }
  std::int64_t count(std::size_t row) const override { return cases_[row]->count; }

 private:
  RowCases cases_;
};

}  // namespace opscope
