#pragma once

#include <string>
#include <string_view>

// What people write in a table's cells for an op, a pass or a layout. Each `usual_` function
// returns our word, or else the one given, in lower case.
namespace opscope::table_import {

std::string usual_op(std::string_view word);
std::string usual_pass(std::string_view word);
std::string usual_layout(std::string_view word);

/// Whether it is a framework's name for a layer that we have no op for.
bool is_foreign_layer(std::string_view word);

/// "op", "pass", "layout" or "dtype" if the word is one, and otherwise empty.
std::string field_for_word(std::string_view word);

}  // namespace opscope::table_import
