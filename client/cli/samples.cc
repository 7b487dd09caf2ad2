#include "client/cli/samples.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/terminal.h"
#include "proto/support/proto_time.h"

namespace earwitness::cli {

void PrintSample(std::string_view learnt, const v1::SampleQuality& quality, std::string_view what) {
  PrintLine(learnt);
  if (quality.grade() == v1::SampleQuality::GRADE_UNSPECIFIED) return;
  const std::string_view grade = quality.grade() == v1::SampleQuality::GRADE_GOOD   ? "good"
                                 : quality.grade() == v1::SampleQuality::GRADE_FAIR ? "fair"
                                                                                    : "poor";
  PrintLine(absl::StrFormat("The sample is %s, with %.1f s of %s.", grade,
                            absl::ToDoubleSeconds(FromProto(quality.usable_duration())), what));
  for (const v1::SampleProblem& problem : quality.problems()) {
    PrintLine(absl::StrCat("  ", problem.advice()));
  }
}

}  // namespace earwitness::cli
