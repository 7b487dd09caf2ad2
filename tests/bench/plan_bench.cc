// Plans each line of standard input, and prints the plans and the CPU time that they took.
//
//   build/tests/bin/plan_bench build/test-models [NAME...] < questions.txt
#include <ctime>
#include <iostream>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "google/protobuf/text_format.h"
#include "models/runtime/pack.h"
#include "models/text/question_tagger.h"
#include "proto/support/status_macros.h"
#include "server/recall/planner/planner.h"

namespace earwitness {
namespace {

absl::Status PlanLines(const std::string& models, const QuestionContext& context) {
  ASSIGN_OR_RETURN(const Pack pack, Pack::Open(models));
  ASSIGN_OR_RETURN(const auto tagger, QuestionTagger::Load(pack));
  RETURN_IF_ERROR(PlanQuestion(*tagger, "Is it warmed up?", context).status());
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::clock_t spent = 0;
  int count = 0;
  for (std::string question; std::getline(std::cin, question); ++count) {
    const std::clock_t start = std::clock();
    ASSIGN_OR_RETURN(const Understanding understood, PlanQuestion(*tagger, question, context));
    spent += std::clock() - start;
    std::string plan;
    if (!printer.PrintToString(understood.plan, &plan)) return absl::InternalError("cannot print");
    absl::PrintF("%s\n  %.2f %s%s\n", question, understood.confidence,
                 understood.outcome == Understanding::kNotUnderstood ? "not understood "
                 : understood.outcome == Understanding::kNotKnowable ? "not knowable "
                                                                     : "",
                 plan);
  }
  absl::PrintF("%d questions, %.1f ms of CPU each\n", count,
               1000.0 * static_cast<double>(spent) / CLOCKS_PER_SEC / count);
  return absl::OkStatus();
}

}  // namespace
}  // namespace earwitness

int main(int argc, char** argv) {
  const absl::Status status =
      argc < 2 ? absl::InvalidArgumentError("usage: plan_bench MODELS_DIR [NAME...] < QUESTIONS")
               : earwitness::PlanLines(argv[1], {.names = {argv + 2, argv + argc},
                                                 .now = absl::Now(),
                                                 .zone = absl::LocalTimeZone()});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
