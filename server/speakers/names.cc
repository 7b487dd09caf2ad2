#include "server/speakers/names.h"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "proto/support/record_limits.h"
#include "proto/support/status_macros.h"
#include "server/speakers/voice_labels.h"
#include "utf8proc.h"

namespace earwitness {

std::string FoldName(std::string_view name) {
  name = absl::StripAsciiWhitespace(name);
  if (std::ranges::all_of(name, absl::ascii_isascii)) return absl::AsciiStrToLower(name);
  utf8proc_uint8_t* folded = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(name.data()), std::ssize(name), &folded,
      static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(folded, std::free);
  if (size < 0) return std::string(name);
  return {reinterpret_cast<const char*>(folded), static_cast<size_t>(size)};
}

absl::Status CheckName(std::string_view name) {
  if (absl::StripAsciiWhitespace(name).empty()) {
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
  for (const auto& [id, voice] : index.voices()) {
    if (matches(voice.name()) || std::ranges::any_of(voice.aliases(), matches)) return id;
  }
  return FindUnnamedVoice(index, wanted);
}

absl::StatusOr<VoiceId> RequireSpeaker(const SpaceIndex& index, std::string_view speaker) {
  if (const VoiceId voice = FindSpeaker(index, speaker)) return voice;
  return absl::NotFoundError(absl::StrCat("there is no speaker '", speaker.substr(0, kMaxNameBytes),
                                          "'; `earwitness speakers` lists them"));
}

}  // namespace earwitness
