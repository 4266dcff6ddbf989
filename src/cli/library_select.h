#pragma once

#include "cli/commands.h"

namespace strait::cli {

int library_select(Words words);

}  // namespace strait::cli
