#include "server/speakers/names.h"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "proto/support/record_limits.h"
#include "proto/support/status_macros.h"
#include "server/speakers/voice_labels.h"
#include "utf8proc.h"

namespace earwitness {

std::string FoldName(std::string_view name) {
  std::string folded = absl::AsciiStrToLower(name);
  if (!std::ranges::all_of(name, absl::ascii_isascii)) {
    // The acute accent is typed for an apostrophe, and would decompose into a space and a mark.
    for (const std::string_view mark : {"´", "′", "‛", "ʻ", "ʹ", "ʽ", "ꞌ"}) {
      absl::StrReplaceAll({{mark, "'"}}, &folded);
    }
    absl::StrReplaceAll({{"\u0085", " "}, {"\u2028", " "}, {"\u2029", " "}}, &folded);
    utf8proc_uint8_t* mapped = nullptr;
    // IGNORE drops what is invisible. LUMP makes each kind of space, apostrophe and dash plain.
    const utf8proc_ssize_t size = utf8proc_map(
        reinterpret_cast<const utf8proc_uint8_t*>(folded.data()), std::ssize(folded), &mapped,
        static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD |
                                       UTF8PROC_IGNORE | UTF8PROC_LUMP));
    const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(mapped, std::free);
    if (size >= 0) folded.assign(reinterpret_cast<const char*>(mapped), size);
  }
  std::ranges::replace(folded, '`', '\'');
  absl::RemoveExtraAsciiWhitespace(&folded);
  return folded;
}

absl::Status CheckName(std::string_view name) {
  if (FoldName(name).empty()) {
    return absl::InvalidArgumentError("a name is blank; give at least one letter");
  }
  RETURN_IF_ERROR(CheckLength("a name", name, kMaxNameBytes));
  if (std::ranges::any_of(name, absl::ascii_iscntrl)) {
    return absl::InvalidArgumentError("a name holds a control character; remove it");
  }
  return absl::OkStatus();
}

VoiceId FindSpeaker(const SpaceIndex& index, std::string_view speaker) {
  if (const VoiceId id = ParseId(speaker); index.FindVoice(id) != nullptr) return id;
  const std::string wanted = FoldName(speaker);
  if (wanted.empty()) return 0;
  const auto matches = [&](const std::string& name) { return FoldName(name) == wanted; };
  // Version 0.1.0 could store two spellings as two people. An opt-out under either holds.
  VoiceId first = 0;
  for (const auto& [id, voice] : index.voices()) {
    if (!matches(voice.name()) && !std::ranges::any_of(voice.aliases(), matches)) continue;
    if (voice.opted_out()) return id;
    if (first == 0) first = id;
  }
  return first != 0 ? first : FindUnnamedVoice(index, wanted);
}

absl::StatusOr<VoiceId> RequireSpeaker(const SpaceIndex& index, std::string_view speaker) {
  if (const VoiceId voice = FindSpeaker(index, speaker)) return voice;
  return absl::NotFoundError(absl::StrCat("there is no speaker '", speaker.substr(0, kMaxNameBytes),
                                          "'; `earwitness speakers` lists them"));
}

}  // namespace earwitness
