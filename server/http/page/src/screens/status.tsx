import { durationMs, v1 } from "earwitness";
import type { JSX } from "preact";
import { ifAny, useLoad } from "../lib/hooks.ts";
import { useHousehold } from "../lib/household.ts";
import { ms } from "../lib/time.ts";
import { capital, count, list, period, size } from "../lib/words.ts";
import { Card, Failure, Heading } from "../parts/basics.tsx";
import { Select } from "../parts/fields.tsx";
import { Icon } from "../parts/icon.tsx";

/** What this browser may open, and how to change that. */
export interface Access {
  spaces: string[];
  signedIn: boolean;
  onSpace: (space: string) => void;
  onSignOut: () => void;
}

/** Leaves out the facts that have no value. */
function Facts({ facts }: { facts: Record<string, string | false | undefined> }): JSX.Element {
  return (
    <dl class="facts divided">
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

function Microphones(): JSX.Element {
  const { devices, calendar, pausedUntil } = useHousehold();
  const heard = (device: v1.Device): number =>
    Math.max(ms(device.lastListeningTime), ms(device.lastRecordTime));
  if (devices.length === 0) {
    return (
      <p class="quiet">
        None has connected yet. <a href="#/add">Record from this device</a>, or run{" "}
        <code>earwitness listen</code> beside one.
      </p>
    );
  }
  return (
    <ul class="divided">
      {[...devices]
        .sort((a, b) => heard(b) - heard(a))
        .map((device) => (
          <li key={device.name} class="item">
            <span class="item-text">
              <b>{capital(device.name || "unnamed microphone")}</b>{" "}
              <small>
                {heard(device) > 0
                  ? `Last heard ${calendar.whenInline(heard(device))}`
                  : "Not heard yet"}{" "}
                · {count(device.recordCount, "record")}
              </small>
            </span>
            <span class={`pill ${device.connected ? (pausedUntil ? "warn" : "good") : ""}`}>
              {device.connected ? (pausedUntil ? "Paused" : "Listening") : "Off"}
            </span>
          </li>
        ))}
    </ul>
  );
}

export function Status({ access }: { access: Access }): JSX.Element {
  const { client, status, calendar, viewer, revision, pulse, can } = useHousehold();
  const { value } = useLoad(
    async (call) => (can(v1.Scope.ADMIN) ? ifAny(client.admin.getSpace({}, call)) : undefined),
    [],
    [revision, pulse],
  );
  const { caller, damage, backupFailure, lastBackupTime } = status;
  // Only an operator is told about the store.
  const operator = !caller?.id || (can(v1.Scope.ADMIN) && caller.spaces.includes("*"));
  const scopes = caller?.scopes.map((scope) => v1.Scope[scope].toLowerCase().replace("_", " "));
  return (
    <>
      <Heading title="Status" lead={`Earwitness ${status.version}`} />
      {damage.length > 0 && (
        <Failure
          error={`The store is damaged. Stop the daemon, then restore a backup or run “earwitnessd --repair”. ${capital(damage.join("; "))}`}
        />
      )}
      {backupFailure && <Failure error={`The last backup failed: ${backupFailure}`} />}
      {status.notices.map((notice) => (
        <div key={notice} class="notice">
          <Icon name="warning" />
          <p>{capital(notice)}</p>
        </div>
      ))}
      <Card title="Microphones">
        <Microphones />
      </Card>
      <Card title="Storage">
        <Facts
          facts={{
            "This household":
              value?.space &&
              `${count(value.space.recordCount, "record")}, ${size(value.space.storageBytes)}`,
            Limit: !!value?.space?.storageLimitBytes && size(value.space.storageLimitBytes),
            "On disk": operator && size(status.diskBytes),
            Encrypted: operator && (status.encrypted ? "Yes" : "No"),
            "Last backup":
              operator && (lastBackupTime ? calendar.when(ms(lastBackupTime)) : "None yet"),
            Damage: operator && (damage.length > 0 ? count(damage.length, "fault") : "None found"),
          }}
        />
        {!operator && (
          <p class="quiet">The disk and its backups are shown to an operator’s token.</p>
        )}
      </Card>
      <Card title="Daemon">
        <Facts
          facts={{
            "Model pack": capital(status.pack),
            "Language model": status.llmUrl ? `${status.llmModel} at ${status.llmUrl}` : "None",
            "Running for": status.uptime && period(durationMs(status.uptime)),
            Memory: status.residentBytes > 0 && size(status.residentBytes),
            "Time zone": calendar.zone,
          }}
        />
      </Card>
      <Card title="This browser">
        {access.spaces.length > 1 && (
          <Select
            label="Space"
            value={client.space}
            onChange={access.onSpace}
            options={access.spaces.map((name) => [name, name])}
          />
        )}
        <Facts
          facts={{
            Space: access.spaces.length <= 1 && client.space,
            Token: caller?.id ? caller.description || "Signed in" : "None is needed",
            Scopes: !!caller?.id && capital(list(scopes ?? [])),
            "Limited to": !!caller?.speaker && viewer?.displayName,
            Expires: caller?.expireTime && calendar.when(ms(caller.expireTime)),
          }}
        />
        {access.signedIn && (
          <div class="row end">
            <button type="button" onClick={access.onSignOut}>
              Sign out
            </button>
          </div>
        )}
      </Card>
      <a class="small" href="licences.txt">
        Licences
      </a>
    </>
  );
}
