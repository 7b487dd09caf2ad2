// Output for people. Stored text is untrusted, so all of it passes through `Printable`.
#ifndef EARWITNESS_CLIENT_CLI_TERMINAL_H_
#define EARWITNESS_CLIENT_CLI_TERMINAL_H_

#include <string>
#include <string_view>
#include <vector>

namespace earwitness::cli {

// One line that a terminal shows as text: control characters, marks that reorder text and bytes
// that are not UTF-8 become escapes such as `\n`, `\x1b` and `\u202e`.
std::string Printable(std::string_view text);

bool IsUtf8(std::string_view text);

// Writes a line to standard output.
void PrintLine(std::string_view text);
// Writes "earwitness: text" to standard error.
void PrintNotice(std::string_view text);

// Writes the rows with their columns aligned, and leaves out a column whose cells are all empty.
// `heads` may be empty.
void PrintTable(const std::vector<std::string>& heads,
                const std::vector<std::vector<std::string>>& rows, std::string_view indent = "");

// Replaces the line of progress, if standard error is a terminal. Thread-safe. Any other output
// from this file clears it.
void ShowProgress(std::string_view text);
void ClearProgress();

// Whether someone is there to answer `Confirm`.
bool CanConfirm();
bool Confirm(std::string_view question);

}  // namespace earwitness::cli

#endif  // EARWITNESS_CLIENT_CLI_TERMINAL_H_
