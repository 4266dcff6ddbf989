// Writes the catalogs of a plan, as Tensile's loader reads them.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "compiling/library/logic/plan.h"

namespace strait::logic {

// Goes into Tensile's optional `version`, which its loader keeps and does not interpret.
inline constexpr std::string_view kCatalogVersion = "strait-1";

// Gives the table of Plan::logic[file].
using LoadTable = std::function<std::vector<Row>(size_t file)>;
// Takes the next piece of the catalog.
using Sink = std::function<void(std::string_view bytes)>;

// The bytes depend on the plan and the tables alone. Only one shard's tables are in memory at a time.
void write_catalog(const Plan& plan, const Catalog& catalog, const LoadTable& load_table, const Sink& sink);

}  // namespace strait::logic
