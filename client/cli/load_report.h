#ifndef EARWITNESS_CLIENT_CLI_LOAD_REPORT_H_
#define EARWITNESS_CLIENT_CLI_LOAD_REPORT_H_

#include <string>

#include "client/cli/load/load.h"

namespace earwitness::cli {

void PrintLoadReport(const load::Report& report, const load::Options& options);
// One line. docs/load-testing.md describes the fields.
std::string LoadReportJson(const load::Report& report, const load::Options& options);

}  // namespace earwitness::cli

#endif  // EARWITNESS_CLIENT_CLI_LOAD_REPORT_H_
