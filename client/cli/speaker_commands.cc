#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/context.h"
#include "client/cli/records.h"
#include "client/cli/terminal.h"
#include "client/cli/values.h"

namespace earwitness::cli {
namespace {

void PrintSpeakers(const std::vector<v1::Speaker>& speakers, absl::TimeZone zone) {
  std::vector<std::vector<std::string>> rows;
  for (const v1::Speaker& speaker : speakers) {
    std::vector<std::string_view> notes;
    if (speaker.enrolled()) notes.emplace_back("enrolled");
    if (speaker.must_enroll_again()) notes.emplace_back("must enrol again");
    if (speaker.media()) notes.emplace_back("media");
    if (speaker.opted_out()) notes.emplace_back("opted out");
    rows.push_back(
        {Shown(speaker), absl::StrJoin(speaker.aliases(), ", "),
         absl::StrCat(speaker.record_count()),
         speaker.has_last_heard_time() ? FormatTime(speaker.last_heard_time(), zone) : "",
         absl::StrJoin(notes, ", ")});
  }
  PrintTable({"SPEAKER", "ALIASES", "RECORDS", "LAST HEARD", "NOTES"}, rows);
  if (rows.empty()) PrintLine("No speakers.");
}

absl::StatusOr<v1::ListSpeakersResponse> ListAll(const Context& context) {
  v1::ListSpeakersRequest request;
  request.set_space(context.space());
  return AllPages(context.client(), &Client::ListSpeakers, request);
}

absl::Status RunListSpeakers(Context& context) {
  ASSIGN_OR_RETURN(const auto all, ListAll(context));
  return context.Print(
      all, [&] { PrintSpeakers({all.speakers().begin(), all.speakers().end()}, context.zone()); });
}

// Sets one field of SPEAKER to that of `values`.
absl::Status Update(const Context& context, v1::Speaker values, std::string_view field) {
  v1::UpdateSpeakerRequest request;
  request.set_space(context.space());
  values.set_id(context.arguments().Get("SPEAKER"));
  *request.mutable_speaker() = std::move(values);
  request.mutable_update_mask()->add_paths(field);
  ASSIGN_OR_RETURN(const auto reply, context.client().UpdateSpeaker(request));
  return context.Print(reply, [&] { PrintSpeakers({reply.speaker()}, context.zone()); });
}

absl::Status RunRename(Context& context) {
  v1::Speaker values;
  values.set_name(context.arguments().Get("NAME"));
  return Update(context, values, "name");
}

absl::Status RunAlias(Context& context) {
  const auto is = [](std::string_view wanted) {
    return [wanted](std::string_view name) { return absl::EqualsIgnoreCase(name, wanted); };
  };
  const std::string given = context.arguments().Get("SPEAKER");
  ASSIGN_OR_RETURN(const auto all, ListAll(context));
  const auto found = std::ranges::find_if(all.speakers(), [&](const v1::Speaker& speaker) {
    return speaker.id() == given || is(given)(Shown(speaker)) ||
           std::ranges::any_of(speaker.aliases(), is(given));
  });
  if (given.empty() || found == all.speakers().end()) {
    return absl::NotFoundError(
        absl::StrCat("no speaker is called \"", given, "\"; see `earwitness speakers`"));
  }
  std::vector<std::string> aliases(found->aliases().begin(), found->aliases().end());
  for (const std::string& alias : context.arguments().All("ALIAS")) {
    const size_t removed = std::erase_if(aliases, is(alias));
    if (!context.arguments().Has("--remove")) {
      aliases.push_back(alias);
    } else if (removed == 0) {
      return absl::NotFoundError(absl::StrCat(Shown(*found), " has no alias \"", alias, "\""));
    }
  }
  v1::Speaker values;
  values.mutable_aliases()->Assign(aliases.begin(), aliases.end());
  return Update(context, values, "aliases");
}

absl::Status RunMedia(Context& context) {
  v1::Speaker values;
  values.set_media(!context.arguments().Has("--undo"));
  return Update(context, values, "media");
}

absl::Status RunOptOut(Context& context) {
  v1::Speaker values;
  values.set_opted_out(!context.arguments().Has("--undo"));
  if (values.opted_out()) {
    RETURN_IF_ERROR(context.RequireConsent(absl::StrCat(
        "Forget all that ", context.arguments().Get("SPEAKER"), " said, and keep no more of it?")));
  }
  return Update(context, values, "opted_out");
}

absl::Status RunMerge(Context& context) {
  v1::MergeSpeakersRequest request;
  request.set_space(context.space());
  request.set_source(context.arguments().Get("SOURCE"));
  request.set_target(context.arguments().Get("TARGET"));
  ASSIGN_OR_RETURN(const auto reply, context.client().MergeSpeakers(request));
  return context.Print(reply, absl::StrCat("Moved ", Count(reply.record_ids_size(), "record"),
                                           " to ", Shown(reply.speaker()), "."));
}

absl::Status RunReassign(Context& context) {
  v1::ReassignRecordsRequest request;
  request.set_space(context.space());
  const std::string speaker = context.arguments().Get("SPEAKER");
  if (speaker != "unknown") request.set_speaker(speaker);
  for (const std::string& id : context.arguments().All("RECORD")) request.add_record_ids(id);
  ASSIGN_OR_RETURN(const auto reply, context.client().ReassignRecords(request));
  return context.Print(reply,
                       absl::StrCat("Credited ", Count(request.record_ids_size(), "record"), " to ",
                                    reply.has_speaker() ? Shown(reply.speaker()) : "nobody", "."));
}

absl::Status RunDeleteSpeaker(Context& context) {
  v1::DeleteSpeakerRequest request;
  request.set_space(context.space());
  request.set_speaker(context.arguments().Get("SPEAKER"));
  RETURN_IF_ERROR(
      context.RequireConsent(absl::StrCat("Delete the voice ", request.speaker(), "?")));
  ASSIGN_OR_RETURN(const auto reply, context.client().DeleteSpeaker(request));
  return context.Print(reply, absl::StrCat("Deleted the voice ", request.speaker(),
                                           ". Its records stay, with an unknown speaker."));
}

}  // namespace

Command SpeakersCommand() {
  constexpr Option kSpeaker = {"SPEAKER", "",
                               "A name, alias or id, or such as \"Unknown voice 2\""};
  constexpr Option kUndo = {"--undo", "", "Take the mark off again"};
  constexpr Option kYes = {"--yes", "", "Do it without asking"};
  return {
      .name = "speakers",
      .help = "List the voices; name, merge or delete one",
      .run = RunListSpeakers,
      .subcommands = {
          {"list", "List the named and unnamed voices", {}, RunListSpeakers},
          {"rename",
           "Name a voice, in its past records too",
           {kSpeaker, {"NAME", "", "The new name"}},
           RunRename},
          {"alias",
           "Add other names for a person",
           {kSpeaker, {"ALIAS...", "", "The names"}, {"--remove", "", "Remove them instead"}},
           RunAlias},
          {"merge",
           "Join two voices that are one person",
           {{"SOURCE", "", "The voice that goes"},
            {"TARGET", "", "The voice that takes its records"}},
           RunMerge,
           "With --json it lists the records that moved; reassign them to undo it."},
          {"reassign",
           "Credit records to another speaker",
           {{"SPEAKER", "", "A name, alias or id; a new name; or unknown"},
            {"RECORD...", "", "The records' ids"}},
           RunReassign},
          {"media", "Mark a voice as a television's or a radio's", {kSpeaker, kUndo}, RunMedia},
          {"opt-out",
           "Forget a person's speech, and drop it from now on",
           {kSpeaker, kUndo, kYes},
           RunOptOut},
          {"delete", "Remove a voice, and keep its records", {kSpeaker, kYes}, RunDeleteSpeaker}}};
}

}  // namespace earwitness::cli
