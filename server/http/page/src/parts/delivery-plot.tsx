import { v1 } from "earwitness";
import type { JSX } from "preact";
import { useLoad } from "../lib/hooks.ts";
import { useHousehold } from "../lib/household.ts";
import { addDays, type Day, formatDay } from "../lib/time.ts";
import { capital } from "../lib/words.ts";
import { Loaded } from "./basics.tsx";

const Facet = v1.CountRecordsRequest_Facet;
const WEEKS = 8;

function inWeek(counts: v1.RecordCount[], first: Day): number {
  const end = addDays(first, 7);
  return counts.reduce((sum, { day, count }) => sum + (day >= first && day < end ? count : 0), 0);
}

/** A table of dots: for each way of speaking and each week, its share of what the person said. */
export function DeliveryPlot({ speaker }: { speaker: v1.Speaker }): JSX.Element {
  const { client, calendar, revision } = useHousehold();
  const today = calendar.today;
  const weeks = Array.from({ length: WEEKS }, (_, at) => addDays(today, 7 * (at - WEEKS) + 1));
  const counts = useLoad(
    async (call) => {
      const filter = { speakers: [speaker.id], captured: calendar.range(weeks[0] ?? today, today) };
      const group = async (...facets: v1.CountRecordsRequest_Facet[]): Promise<v1.RecordCount[]> =>
        (await client.memory.countRecords({ filter, facets }, call)).counts;
      return Promise.all([group(Facet.DAY), group(Facet.DAY, Facet.DELIVERY)]);
    },
    [speaker.id],
    [revision, speaker.recordCount],
  );
  return (
    <Loaded from={counts}>
      {([all, labelled]) => {
        if (all.length === 0) return <p class="quiet">Nothing was heard in {WEEKS} weeks.</p>;
        const labels = [...new Set(labelled.map(({ delivery }) => delivery))].sort();
        return (
          <>
            <table class="plot">
              <thead>
                <tr>
                  <th scope="col">Week of</th>
                  {weeks.map((week) => (
                    <th key={week} scope="col">
                      <span>{formatDay(week, { month: "short" })}</span> {Number(week.slice(8))}
                    </th>
                  ))}
                </tr>
              </thead>
              <tbody>
                {labels.map((label) => (
                  <tr key={label} class={label ? "unusual" : ""}>
                    <th scope="row">{capital(label || "as usual")}</th>
                    {weeks.map((week) => {
                      const some = inWeek(
                        labelled.filter(({ delivery }) => delivery === label),
                        week,
                      );
                      const total = inWeek(all, week);
                      const size = some && 6 + 20 * Math.sqrt(some / total);
                      return (
                        <td key={week}>
                          <span
                            class={some ? "dot" : "dot none"}
                            role="img"
                            aria-label={`${some} of ${total}`}
                            title={`${some} of ${total}`}
                            style={some ? { width: `${size}px`, height: `${size}px` } : undefined}
                          />
                        </td>
                      );
                    })}
                  </tr>
                ))}
                <tr class="totals">
                  <th scope="row">Records</th>
                  {weeks.map((week) => (
                    <td key={week}>{inWeek(all, week)}</td>
                  ))}
                </tr>
              </tbody>
            </table>
            <small>
              A larger dot is a larger share of that week. It is a guess from the voice, and does
              not say how anyone felt.
            </small>
          </>
        );
      }}
    </Loaded>
  );
}
