#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/context.h"
#include "client/cli/terminal.h"
#include "client/cli/values.h"
#include "proto/support/duration_text.h"
#include "proto/support/proto_time.h"

namespace earwitness::cli {
namespace {

struct Kept {
  std::string_view option;
  std::string_view path;
  std::string_view what;
  v1::Retention* (v1::Policy::*field)();
};

constexpr std::array<Kept, 7> kKept = {{
    {"--words", "policy.words", "Transcripts", &v1::Policy::mutable_words},
    {"--speaker", "policy.speaker", "Who spoke", &v1::Policy::mutable_speaker},
    {"--delivery", "policy.delivery", "How it sounded", &v1::Policy::mutable_delivery},
    {"--sound", "policy.sound", "Sound labels", &v1::Policy::mutable_sound},
    {"--audio", "policy.audio", "The audio itself", &v1::Policy::mutable_audio},
    {"--media-records", "policy.media_records", "Whole records of a television or radio",
     &v1::Policy::mutable_media_records},
    {"--sound-records", "policy.sound_records", "Whole records of a sound with no speech",
     &v1::Policy::mutable_sound_records},
}};

// The `spaces` commands take a name; the others act on `--space`.
std::string SpaceName(const Context& context) {
  return context.arguments().Get("SPACE", context.space());
}

absl::StatusOr<v1::GetSpaceResponse> Get(const Context& context) {
  v1::GetSpaceRequest request;
  request.set_space(SpaceName(context));
  return context.client().GetSpace(request);
}

v1::CreateSpaceRequest Creation(const Context& context) {
  v1::CreateSpaceRequest request;
  request.mutable_space()->set_name(SpaceName(context));
  request.mutable_space()->set_time_zone(context.zone_name());
  request.mutable_space()->set_owner(context.arguments().Get("--owner"));
  return request;
}

// A setting can be a space's first write, so that it is in force before any audio comes.
absl::StatusOr<v1::Space> GetOrCreate(const Context& context) {
  const absl::StatusOr<v1::GetSpaceResponse> got = Get(context);
  if (got.ok()) return got->space();
  if (!absl::IsNotFound(got.status())) return got.status();
  ASSIGN_OR_RETURN(const auto created, context.client().CreateSpace(Creation(context)));
  return created.space();
}

void PrintSpaces(const std::vector<v1::Space>& spaces) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(spaces.size());
  for (const v1::Space& space : spaces) {
    rows.push_back({space.name(), space.time_zone(), absl::StrCat(space.record_count()),
                    FormatSize(space.storage_bytes()),
                    space.storage_limit_bytes() > 0 ? FormatSize(space.storage_limit_bytes()) : "",
                    space.owner()});
  }
  PrintTable({"SPACE", "TIME ZONE", "RECORDS", "SIZE", "CAP", "OWNER"}, rows);
  if (rows.empty()) PrintLine("No spaces.");
}

void PrintPolicy(v1::Policy policy) {
  std::vector<std::vector<std::string>> rows;
  for (const Kept& kept : kKept) {
    const v1::Retention& retention = *(policy.*kept.field)();
    std::string span =
        retention.has_period() ? FormatSpan(FromProto(retention.period())) : "forever";
    rows.push_back({std::string(kept.option.substr(2)), retention.off() ? "off" : std::move(span),
                    std::string(kept.what)});
  }
  rows.push_back({"enrolled-only", policy.enrolled_only() ? "yes" : "no",
                  "Whether the speech of unnamed voices is dropped"});
  rows.push_back({"decline-llm", policy.decline_llm() ? "yes" : "no",
                  "Whether this space is kept from the daemon's LLM, if it has one"});
  PrintTable({"SETTING", "VALUE", "COVERS"}, rows);
}

absl::Status RunListSpaces(Context& context) {
  ASSIGN_OR_RETURN(const auto all,
                   AllPages(context.client(), &Client::ListSpaces, v1::ListSpacesRequest()));
  return context.Print(all, [&] { PrintSpaces({all.spaces().begin(), all.spaces().end()}); });
}

absl::Status RunShowSpace(Context& context) {
  ASSIGN_OR_RETURN(const auto reply, Get(context));
  return context.Print(reply, [&] {
    PrintSpaces({reply.space()});
    PrintLine("");
    PrintPolicy(reply.space().policy());
  });
}

absl::Status RunCreate(Context& context) {
  ASSIGN_OR_RETURN(const auto reply, context.client().CreateSpace(Creation(context)));
  return context.Print(reply, [&] { PrintSpaces({reply.space()}); });
}

absl::Status RunSet(Context& context) {
  const Arguments& arguments = context.arguments();
  v1::UpdateSpaceRequest request;
  request.mutable_space()->set_name(SpaceName(context));
  if (arguments.Has("--zone")) {
    request.mutable_space()->set_time_zone(arguments.Get("--zone"));
    request.mutable_update_mask()->add_paths("time_zone");
  }
  if (arguments.Has("--cap")) {
    const std::string cap = arguments.Get("--cap");
    const absl::StatusOr<int64_t> bytes = cap == "none" ? 0 : ParseSize(cap);
    RETURN_IF_ERROR(Within("--cap", bytes.status()));
    request.mutable_space()->set_storage_limit_bytes(*bytes);
    request.mutable_update_mask()->add_paths("storage_limit_bytes");
  }
  if (arguments.Has("--owner")) {
    const std::string owner = arguments.Get("--owner");
    if (owner != "none") request.mutable_space()->set_owner(owner);
    request.mutable_update_mask()->add_paths("owner");
  }
  if (!request.has_update_mask())
    return absl::InvalidArgumentError("give --zone, --owner or --cap");
  ASSIGN_OR_RETURN(const auto reply, context.client().UpdateSpace(request));
  return context.Print(reply, [&] { PrintSpaces({reply.space()}); });
}

absl::Status RunDeleteSpace(Context& context) {
  v1::DeleteSpaceRequest request;
  request.set_space(SpaceName(context));
  request.set_keep_out(context.arguments().Has("--keep-out"));
  RETURN_IF_ERROR(context.RequireConsent(
      absl::StrCat("Delete the space \"", request.space(), "\" with all that it holds?")));
  ASSIGN_OR_RETURN(const auto reply, context.client().DeleteSpace(request));
  if (!request.keep_out()) {
    return context.Print(reply, absl::StrCat("Deleted the space ", request.space(), "."));
  }
  return context.Print(
      reply, absl::StrCat("Nothing is stored under the name ", request.space(),
                          " now, and it is kept out until `earwitness spaces create`. Revoked ",
                          Count(reply.revoked_token_ids_size(), "token"), "."));
}

absl::Status RunPolicy(Context& context) {
  ASSIGN_OR_RETURN(const auto reply, Get(context));
  return context.Print(reply, [&] { PrintPolicy(reply.space().policy()); });
}

absl::Status ReadRetention(const Context& context, const std::string& value,
                           v1::Retention& retention) {
  retention.set_off(value == "off");
  if (value == "off" || value == "forever") return absl::OkStatus();
  // A short period destroys data, so "30" is not guessed at, and "6m" needs a yes.
  const absl::StatusOr<absl::Duration> period = ParseSpan(value);
  if (!period.ok() || absl::ascii_isdigit(value.back())) {
    return absl::InvalidArgumentError(absl::StrCat(
        "\"", value, "\" must be off, forever, or a span such as 30min, 12h, 7d, 2w or 1y"));
  }
  if (absl::EndsWithIgnoreCase(value, "m")) {
    const std::string doubt = absl::StrCat("\"", value, "\" is minutes, not months");
    RETURN_IF_ERROR(Within(absl::StrCat(doubt, " (write it like 30min or 180d)"),
                           context.RequireConsent(doubt + ". Delete all that is older?")));
  }
  if (*period < absl::Hours(1))
    PrintNotice(absl::StrCat(value, ": ", ShortRetentionWarning(value)));
  *retention.mutable_period() = ToProto(*period);
  return absl::OkStatus();
}

absl::Status RunSetPolicy(Context& context) {
  const Arguments& arguments = context.arguments();
  v1::UpdateSpaceRequest request;
  request.mutable_space()->set_name(context.space());
  v1::Policy& policy = *request.mutable_space()->mutable_policy();
  for (const Kept& kept : kKept) {
    if (!arguments.Has(kept.option)) continue;
    RETURN_IF_ERROR(Within(
        kept.option, ReadRetention(context, arguments.Get(kept.option), *(policy.*kept.field)())));
    request.mutable_update_mask()->add_paths(kept.path);
  }
  if (arguments.Has("--enrolled-only")) {
    policy.set_enrolled_only(arguments.Get("--enrolled-only") == "yes");
    request.mutable_update_mask()->add_paths("policy.enrolled_only");
  }
  if (arguments.Has("--decline-llm")) {
    policy.set_decline_llm(arguments.Get("--decline-llm") == "yes");
    request.mutable_update_mask()->add_paths("policy.decline_llm");
  }
  if (!request.has_update_mask()) {
    return absl::InvalidArgumentError("give a setting; see `earwitness policy set --help`");
  }
  RETURN_IF_ERROR(GetOrCreate(context).status());
  ASSIGN_OR_RETURN(const auto reply, context.client().UpdateSpace(request));
  return context.Print(reply, [&] { PrintPolicy(reply.space().policy()); });
}

absl::Status RunVocabulary(Context& context) {
  ASSIGN_OR_RETURN(const auto reply, Get(context));
  return context.Print(reply,
                       [&] { std::ranges::for_each(reply.space().vocabulary(), PrintLine); });
}

absl::Status ChangeVocabulary(const Context& context, const v1::Space& space, bool add) {
  std::vector<std::string> words(space.vocabulary().begin(), space.vocabulary().end());
  for (const std::string& word : context.arguments().All("WORD")) {
    const size_t removed = std::erase_if(
        words, [&](std::string_view known) { return absl::EqualsIgnoreCase(known, word); });
    if (add) {
      words.push_back(word);
    } else if (removed == 0) {
      return absl::NotFoundError(absl::StrCat("\"", word, "\" is not in the vocabulary"));
    }
  }
  v1::UpdateSpaceRequest request;
  request.mutable_space()->set_name(context.space());
  request.mutable_space()->mutable_vocabulary()->Assign(words.begin(), words.end());
  request.mutable_update_mask()->add_paths("vocabulary");
  ASSIGN_OR_RETURN(const auto reply, context.client().UpdateSpace(request));
  return context.Print(reply, absl::StrCat("The vocabulary has ",
                                           Count(reply.space().vocabulary_size(), "word"), "."));
}

absl::Status RunAddWords(Context& context) {
  ASSIGN_OR_RETURN(const v1::Space space, GetOrCreate(context));
  return ChangeVocabulary(context, space, /*add=*/true);
}

absl::Status RunRemoveWords(Context& context) {
  ASSIGN_OR_RETURN(const auto reply, Get(context));
  return ChangeVocabulary(context, reply.space(), /*add=*/false);
}

absl::Status RunSounds(Context& context) {
  ASSIGN_OR_RETURN(const auto reply, Get(context));
  return context.Print(reply, [&] {
    std::vector<std::vector<std::string>> rows;
    for (const v1::TaughtSound& sound : reply.space().taught_sounds()) {
      rows.push_back({sound.name(), absl::StrCat(sound.clip_count()),
                      sound.must_teach_again() ? "must teach again" : ""});
    }
    PrintTable({"SOUND", "CLIPS", "NOTES"}, rows);
    if (rows.empty()) PrintLine("No sounds have been taught.");
  });
}

absl::Status RunDeleteSound(Context& context) {
  v1::DeleteSoundRequest request;
  request.set_space(context.space());
  request.set_name(context.arguments().Get("NAME"));
  ASSIGN_OR_RETURN(const auto reply, context.client().DeleteSound(request));
  return context.Print(
      reply, absl::StrCat("Deleted ", request.name(), ". Past records keep their labels."));
}

}  // namespace

Command SpacesCommand() {
  constexpr Option kSpace = {"[SPACE]", "", "The space (default: that of --space)"};
  return {.name = "spaces",
          .help = "List the spaces; create, change or delete one",
          .run = RunListSpaces,
          .subcommands = {
              {"list", "List the spaces with their sizes", {}, RunListSpaces},
              {"show", "Show a space and its policy", {kSpace}, RunShowSpace},
              {"create",
               "Create an empty space, in the zone of --timezone",
               {kSpace, {"--owner", "NAME", "Who speaks and asks when no one is named"}},
               RunCreate},
              {"set",
               "Change a space's time zone, owner or cap",
               {kSpace,
                {"--zone", "ZONE", "An IANA name, such as Europe/Paris"},
                {"--owner", "NAME", "Who speaks and asks when no one is named, or none"},
                {"--cap", "SIZE", "Refuse writes past this size, such as 500MB, or none"}},
               RunSet},
              {"delete",
               "Remove a space with all that it holds",
               {{"SPACE", "", "The space"},
                {"--keep-out", "",
                 "Refuse writes to this name until it is created again, and revoke the tokens that "
                 "name only it"},
                {"--yes", "", "Do it without asking"}},
               RunDeleteSpace,
               "Without --keep-out, the next write creates the space again."}}};
}

Command PolicyCommand() {
  std::vector<Option> settings;
  settings.reserve(kKept.size() + 3);
  for (const Kept& kept : kKept) settings.push_back({kept.option, "KEEP", kept.what});
  settings.push_back({"--enrolled-only", "yes|no", "Drop the speech of voices that have no name"});
  settings.push_back({"--yes", "", "Take a span such as 6m for minutes without asking"});
  settings.push_back({"--decline-llm", "yes|no", "Send nothing of this space to the daemon's LLM"});
  return {.name = "policy",
          .help = "Show or set what the space keeps, and for how long",
          .run = RunPolicy,
          .subcommands = {{"set", "Change the policy", std::move(settings), RunSetPolicy,
                           "KEEP is off, forever, or a span such as 12h, 7d or 1y. What is stored\n"
                           "already expires by the new policy too.\n\n"
                           "  earwitness policy set --words 1y --delivery 7d --audio off"}}};
}

Command VocabularyCommand() {
  constexpr Option kWords = {"WORD...", "",
                             "Words or short phrases, spelled as they should appear"};
  return {.name = "vocabulary",
          .help = "List or change the words that the recogniser should expect",
          .run = RunVocabulary,
          .subcommands = {{"list", "List the words", {}, RunVocabulary},
                          {"add", "Add words", {kWords}, RunAddWords},
                          {"remove", "Remove words", {kWords}, RunRemoveWords}}};
}

Command SoundsCommand() {
  return {.name = "sounds",
          .help = "List the taught sounds; delete one",
          .run = RunSounds,
          .subcommands = {
              {"list", "List the taught sounds", {}, RunSounds},
              {"delete", "Remove a taught sound", {{"NAME", "", "The sound"}}, RunDeleteSound}}};
}

}  // namespace earwitness::cli
