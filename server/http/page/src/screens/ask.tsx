import { v1 } from "earwitness";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { ifAny, submit, useAction, useLoad } from "../lib/hooks.ts";
import { useHousehold } from "../lib/household.ts";
import { ms } from "../lib/time.ts";
import { list } from "../lib/words.ts";
import { Empty, Failure, Heading, Waiting } from "../parts/basics.tsx";
import { Icon } from "../parts/icon.tsx";
import { Meter, useClipRecorder } from "../parts/recorder.tsx";
import { Records } from "../parts/records.tsx";

const Reason = v1.Abstention_Reason;
const REASONS: Record<v1.Abstention_Reason, [title: string, help: string]> = {
  [Reason.UNSPECIFIED]: ["No answer", ""],
  [Reason.NO_EVIDENCE]: [
    "No evidence",
    "Nothing that was kept answers this, and it does not guess.",
  ],
  [Reason.NOT_LISTENING]: ["Not listening", "No microphone was on at that time."],
  [Reason.CONFLICTING_EVIDENCE]: [
    "The evidence disagrees",
    "More than one answer was heard. Open a record to correct or forget it.",
  ],
  [Reason.SPEAKER_UNKNOWN]: [
    "Person not known",
    "Say who you are under “I am”, or name the voice under People.",
  ],
  [Reason.FALSE_PREMISE]: ["That is not what was heard", "The question assumes something else."],
  [Reason.NOT_KNOWABLE]: ["Listening cannot tell", "A voice does not show this."],
  [Reason.NOT_KEPT]: ["Not kept", "The settings under Privacy do not keep what this needs."],
  [Reason.NOT_UNDERSTOOD]: ["Not understood", "Try a shorter question, about one thing."],
};

const MAX_QUESTION_SECONDS = 20;
const SHOWN_EVIDENCE = 4;

interface Exchange {
  key: number;
  reply: v1.AskResponse;
}

function Replaced({ reply }: { reply: v1.AskResponse }): JSX.Element {
  const { calendar } = useHousehold();
  const said = (value: v1.Value): string =>
    [value.speaker?.displayName, value.time && calendar.when(ms(value.time))]
      .filter(Boolean)
      .join(" · ");
  return (
    <>
      <h3>What it replaced</h3>
      <ol class="changes">
        {[...reply.replaced, ...reply.values.slice(-1)].map((value, at) => (
          <li key={at}>
            {at < reply.replaced.length ? <del>{value.text}</del> : <b>{value.text}</b>}
            <small>{said(value)}</small>
          </li>
        ))}
      </ol>
    </>
  );
}

function Answer({ reply }: { reply: v1.AskResponse }): JSX.Element {
  const [all, setAll] = useState(false);
  const records = reply.evidence.flatMap(({ record }) => record ?? []);
  const operands = reply.values.flatMap((value) => value.operands.map(({ text }) => text));
  const marks = [...reply.values, ...reply.replaced].map(({ text }) => text).concat(operands);
  const [title, help] = REASONS[reply.abstention?.reason ?? 0] ?? REASONS[0];
  const notes = reply.abstention
    ? [help]
    : [
        operands.length > 0 && `Worked out from ${list(operands)}.`,
        reply.incomplete && "There was too much to read it all, so something may be missing.",
        reply.reader === v1.Reader.LLM &&
          "Read by the language model that this daemon is set to use.",
      ];
  // What is merely nearest would look like an answer.
  const unrelated = reply.abstention?.reason === Reason.NO_EVIDENCE;
  const shown = all ? records : records.slice(0, unrelated ? 0 : SHOWN_EVIDENCE);
  const note = notes.filter(Boolean).join(" ");
  return (
    <div class="card">
      <div class="row">
        {reply.abstention ? (
          <span class="pill warn">{title}</span>
        ) : (
          <span class="pill good">{Math.min(99, Math.round(100 * reply.confidence))}% sure</span>
        )}
        {reply.asker && <small>For {reply.asker.displayName}</small>}
      </div>
      <p class="answer">{reply.text}</p>
      {note && <p class="quiet">{note}</p>}
      {reply.replaced.length > 0 && <Replaced reply={reply} />}
      {shown.length > 0 && (
        <>
          <h3>{reply.abstention ? "The nearest that was heard" : "Evidence"}</h3>
          <Records records={shown} marks={marks} />
        </>
      )}
      {records.length > shown.length && (
        <button type="button" onClick={() => setAll(true)}>
          {unrelated ? "Show the nearest records" : `Show all ${records.length}`}
        </button>
      )}
    </div>
  );
}

/** One question and its answer. It asks again once its evidence is corrected, hidden or forgotten. */
function Turn(props: {
  reply: v1.AskResponse;
  follows: v1.AskResponse | undefined;
  onReply: (reply: v1.AskResponse) => void;
}): JSX.Element {
  const { reply, follows } = props;
  const { client, revision } = useHousehold();
  const asked = useRef(revision);
  const { error } = useLoad(
    async (call) => {
      if (asked.current === revision) return;
      const changes = reply.evidence.map(async ({ record }) => {
        const request = { id: record?.id, ...(reply.asker && { asker: reply.asker.id }) };
        const now = (await ifAny(client.memory.getRecord(request, call)))?.record;
        return (
          !now ||
          now.text !== record?.text ||
          now.speaker?.displayName !== record.speaker?.displayName ||
          JSON.stringify(now.privacy) !== JSON.stringify(record.privacy)
        );
      });
      if (!(await Promise.all(changes)).includes(true)) return;
      const request = { follows, ...(reply.asker && { asker: reply.asker.id }) };
      props.onReply(await client.ask(reply.question, request, call));
    },
    [revision],
  );
  return (
    <article class="stack tight">
      <h2 class="question" dir="auto">
        {reply.question || "(No words were made out)"}
      </h2>
      <Failure error={error} />
      <Answer reply={reply} />
    </article>
  );
}

function Suggestions({ onPick }: { onPick: (question: string) => void }): JSX.Element {
  const { people, devices } = useHousehold();
  if (!devices.some((device) => device.recordCount > 0)) {
    return (
      <Empty icon="ask" title="Nothing to ask about yet">
        <p>Type a note, record something or drop in a file, and then ask about it here.</p>
        <a class="button primary" href="#/add">
          Add something
        </a>
      </Empty>
    );
  }
  const talker = people.find((person) => person.recordCount > 0);
  const questions = [
    "What was said yesterday?",
    ...(talker ? [`What was the last thing ${talker.displayName} said?`] : []),
    "What sounds did you hear this week?",
  ];
  return (
    <Empty icon="ask" title="What would you like to know?">
      <p>Ask what was said, who said it, how they sounded or what else was heard.</p>
      <div class="row centre">
        {questions.map((question) => (
          <button key={question} type="button" class="chip" onClick={() => onPick(question)}>
            {question}
          </button>
        ))}
      </div>
    </Empty>
  );
}

export function Ask(): JSX.Element {
  const { client } = useHousehold();
  const [thread, setThread] = useState<Exchange[]>([]);
  const [text, setText] = useState("");
  const [pending, setPending] = useState("");
  const action = useAction();
  const log = useRef<HTMLDivElement>(null);

  const ask = (question: string | v1.Audio): Promise<void> =>
    action.run(async () => {
      setPending(typeof question === "string" ? question : "…");
      const reply = await client.ask(question, { follows: thread.at(-1)?.reply });
      setThread((old) => [...old, { key: old.length, reply }]);
      setText((typed) => (typed.trim() === question ? "" : typed));
    });
  const recorder = useClipRecorder(ask, MAX_QUESTION_SECONDS);
  useEffect(() => {
    if (action.busy || thread.length > 0) log.current?.lastElementChild?.scrollIntoView();
  }, [action.busy, thread.length]);

  const started = thread.length > 0;
  return (
    <>
      <Heading title="Ask" lead="Answers show their evidence. Asking stores nothing.">
        {started && (
          <button type="button" onClick={() => setThread([])}>
            Start over
          </button>
        )}
      </Heading>
      {!started && !action.busy && <Suggestions onPick={ask} />}
      <div ref={log} class="thread" role="log" aria-label="Questions and answers">
        {thread.map(({ key, reply }) => (
          <Turn
            key={key}
            reply={reply}
            follows={thread[key - 1]?.reply}
            onReply={(next) =>
              setThread((old) =>
                old.map((turn) => (turn.key === key ? { key, reply: next } : turn)),
              )
            }
          />
        ))}
        {action.busy && (
          <article class="stack tight">
            <p class="question">{pending}</p>
            <Waiting label="Looking for the answer" />
          </article>
        )}
      </div>
      <div class="dock">
        <Failure error={recorder.error ?? action.error} />
        <form class="composer" onSubmit={submit(() => text.trim() && ask(text.trim()))}>
          {recorder.recording ? (
            <Meter recorder={recorder} />
          ) : (
            <input
              aria-label="Question"
              placeholder={
                started ? "Follow up, or ask something new" : "Where are the spare keys?"
              }
              enterKeyHint="send"
              autocomplete="off"
              value={text}
              onInput={(event) => setText(event.currentTarget.value)}
            />
          )}
          <button
            type="button"
            class={recorder.recording ? "round danger" : "round"}
            aria-label={recorder.recording ? "Stop and ask" : "Ask aloud"}
            onClick={() => action.busy || recorder.toggle()}
          >
            <Icon name={recorder.recording ? "stop" : "microphone"} />
          </button>
          {!recorder.recording && (
            <button type="submit" class="round primary" aria-label="Ask">
              <Icon name="send" />
            </button>
          )}
        </form>
      </div>
    </>
  );
}
