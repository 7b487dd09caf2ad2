#include "server/records/watch.h"

#include <algorithm>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "proto/support/status_macros.h"
#include "server/recall/plan_rules.h"
#include "server/recall/recall.h"

namespace earwitness {
namespace {

constexpr int kMostNewsRecords = 100;

// Ids grow as records are stored. If fewer than `count` are left up to `last`, some have gone.
struct Cursor {
  RecordId last = 0;
  int64_t count = 0;
};

absl::StatusOr<Cursor> ParseCursor(std::string_view text) {
  const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(text, '.');
  Cursor cursor{.last = ParseId(parts.first)};
  if (parts.first == FormatId(cursor.last) && absl::SimpleAtoi(parts.second, &cursor.count)) {
    return cursor;
  }
  return absl::InvalidArgumentError("cursor is not one that Watch returned");
}

}  // namespace

absl::StatusOr<News> NewsSince(const RecordReader& reader, const v1::RecordFilter& filter,
                               const std::string& cursor, RecordId newest) {
  RETURN_IF_ERROR(CheckFilter(filter, reader.visibility()));
  ASSIGN_OR_RETURN(const Cursor from,
                   cursor.empty() ? Cursor{.last = newest} : ParseCursor(cursor));
  const SpaceIndex& index = *reader.view();
  Cursor to;
  std::vector<Row> fresh;
  for (const Row row : reader.rows()) {
    if (index.id(row) <= from.last) {
      to = {std::max(to.last, index.id(row)), to.count + 1};
    } else if (index.id(row) <= newest) {
      fresh.push_back(row);
    }
  }
  if (!cursor.empty()) to.last = from.last;
  News news;
  news.message.set_forgotten(to.count < from.count);
  if (!fresh.empty()) {
    ASSIGN_OR_RETURN(const std::vector<Row> wanted, Filter(reader, filter));
    RowMask is_wanted(index.row_limit());
    for (const Row row : wanted) is_wanted[row] = true;
    std::ranges::sort(fresh, {}, [&](Row row) { return index.id(row); });
    for (const Row row : fresh) {
      news.more = news.message.records_size() == kMostNewsRecords;
      if (news.more) break;
      if (is_wanted[row]) *news.message.add_records() = reader.Render(row);
      to = {index.id(row), to.count + 1};
    }
  }
  news.message.set_cursor(absl::StrCat(FormatId(to.last), ".", to.count));
  return news;
}

}  // namespace earwitness
