import type { JSX } from "preact";

const PATHS = {
  ask: "M4 19.5l1.2-3.7A8 8 0 1 1 8.3 19zM10 9.8a2.2 2.2 0 1 1 3 2c-.6.3-.8.7-.8 1.2M12.2 15.7v.01",
  days: "M6 5.5h12a2 2 0 0 1 2 2V18a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2V7.5a2 2 0 0 1 2-2zM4 10.5h16M8.5 3.5v4M15.5 3.5v4",
  people:
    "M6 8.5a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0M3 19.5c.4-3 2.8-4.7 6.2-4.7s5.8 1.7 6.2 4.7M15.5 5.5a3.2 3.2 0 0 1 0 6M18 15.2c1.7.7 2.8 2.2 3 4.3",
  sounds:
    "M6.5 10.5a5.5 5.5 0 0 1 11 0c0 4 1.2 5.3 2 6.5h-15c.8-1.2 2-2.5 2-6.5zM10 20.2h4M12 3.5V5",
  add: "M3.5 12a8.5 8.5 0 1 0 17 0a8.5 8.5 0 1 0-17 0M12 8.5v7M8.5 12h7",
  privacy: "M12 3.5l7 2.6v5.4c0 4.3-2.8 7.5-7 9c-4.2-1.5-7-4.7-7-9V6.1zM9.2 12l2 2l3.7-4",
  status: "M3 12.5h4l2.5-7l5 13l2.5-6h4",
  microphone: "M9 6.5a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.7 11.5a6.3 6.3 0 0 0 12.6 0M12 18v2.5",
  send: "M12 19V5.5M6.5 11L12 5.5l5.5 5.5",
  stop: "M7.5 7.5h9v9h-9z",
  play: "M8.5 6v12l10-6z",
  pause: "M9 6.5v11M15 6.5v11",
  search: "M4.5 10.8a6.3 6.3 0 1 0 12.6 0a6.3 6.3 0 1 0-12.6 0M15.5 15.5l4.2 4.2",
  lock: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  left: "M14.5 6l-6 6l6 6",
  right: "M9.5 6l6 6l-6 6",
  close: "M6.5 6.5l11 11M17.5 6.5l-11 11",
  more: "M6 12h.01M12 12h.01M18 12h.01",
  upload: "M12 15.5v-11M7.5 9L12 4.5L16.5 9M4.5 15v4.5h15V15",
  download: "M12 4.5v11M7.5 11l4.5 4.5l4.5-4.5M4.5 15v4.5h15V15",
  television: "M4 7.5h16v11H4zM8.5 3.5l3.5 4l3.5-4",
  warning: "M12 4.5l8.5 15h-17zM12 10.5v4M12 17v.01",
  check: "M5.5 12.5l4.3 4.3l8.7-9.3",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
