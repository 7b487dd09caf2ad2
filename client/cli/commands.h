// The commands, each defined in the file for its topic.
#ifndef EARWITNESS_CLIENT_CLI_COMMANDS_H_
#define EARWITNESS_CLIENT_CLI_COMMANDS_H_

#include "client/cli/command.h"

namespace earwitness::cli {

// The whole program.
const Command& RootCommand();
// Returns the exit code.
int Run(int argc, const char* const* argv);

// audio_commands.cc
Command IngestCommand();
Command ListenCommand();
Command EnrollCommand();
Command TeachCommand();
// import_command.cc
Command ImportCommand();
// note_commands.cc
Command RememberCommand();
Command PrivateCommand();
Command ContextCommand();
// device_commands.cc
Command DevicesCommand();
Command WatchCommand();
Command PauseCommand();
Command ResumeCommand();
// recall_commands.cc
Command AskCommand();
Command DigestCommand();
Command SearchCommand();
Command TimelineCommand();
// record_commands.cc
Command RecordsCommand();
Command SessionsCommand();
Command ForgetCommand();
// speaker_commands.cc
Command SpeakersCommand();
// space_commands.cc
Command SpacesCommand();
Command PolicyCommand();
Command VocabularyCommand();
Command SoundsCommand();
// export_commands.cc
Command ExportCommand();
Command RestoreCommand();
// admin_commands.cc
Command StatusCommand();
Command TokensCommand();
Command PurgeCommand();
Command BackupCommand();
// load_command.cc
Command LoadCommand();

}  // namespace earwitness::cli

#endif  // EARWITNESS_CLIENT_CLI_COMMANDS_H_
