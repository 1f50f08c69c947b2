#include "engine/model/set_up/fill.h"

#include <array>

#include "engine/base/names.h"

namespace opscope {
namespace {

using Kind = Distribution::Kind;

constexpr std::array<Fill, 9> fills{{
    {"uniform", {Kind::uniform, 1}, {Kind::uniform, 1}},
    {"normal", {Kind::normal, 1}, {Kind::normal, 1}},
    {"truncated-normal", {Kind::truncated_normal, 1}, {Kind::truncated_normal, 1}},
    {"mxnet-normal", {Kind::normal, 0.2F}, {Kind::normal, 1}},
    {"positive", {Kind::positive, 1}, {Kind::positive, 1}},
    {"pytorch-integers", {Kind::integers, 128}, {Kind::integers, 128}},
    {"small-integers", {Kind::integers, 3}, {Kind::integers, 3}, false},
    {"constant", {Kind::constant, 1}, {Kind::constant, 1}, false},
    {"zeros", {Kind::constant, 0}, {Kind::constant, 0}, false},
}};

}  // namespace

std::span<const Fill> all_fills() {
  return fills;
}

const Fill& default_fill() {
  return fills.front();
}

const Fill& find_fill(std::string_view name) {
  return find_named(fills, name, "fill", &Fill::name);
}

std::string fill_name(const Case& measured, const RunSettings& settings) {
  if (!measured.variant.fill.empty()) {
    return measured.variant.fill;
  }
  if (!settings.fill.empty()) {
    return settings.fill;
  }
  return measured.fill.empty() ? std::string(default_fill().name) : measured.fill;
}

}  // namespace opscope
