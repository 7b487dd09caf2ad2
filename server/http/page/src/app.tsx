import { Client, Code, ConnectError, v1 } from "earwitness";
import { type JSX, render } from "preact";
import { useMemo, useState } from "preact/hooks";
import { submit, unless, useAction, useLoad, useSetting } from "./lib/hooks.ts";
import { allows } from "./lib/household.ts";
import { Failure, Gate, Loaded } from "./parts/basics.tsx";
import { Input } from "./parts/fields.tsx";
import { Shell } from "./shell.tsx";

// Relative to the page, which a proxy may serve under any prefix.
const url = new URL(".", location.href);

function isSignedOut(error: unknown): boolean {
  return error instanceof ConnectError && error.code === Code.Unauthenticated;
}

/** Gives the names of the spaces that the token may use, and the one person it may be limited to. */
async function admit(token: string): Promise<{ spaces: string[]; person: string }> {
  const { admin } = new Client({ url, token });
  const { caller } = await admin.getStatus({});
  if (!allows(caller, v1.Scope.READ)) {
    throw new Error("That token may not read. The page needs one with the “read” scope.");
  }
  const listed = await unless(admin.listSpaces({ pageSize: 1000 }), Code.PermissionDenied);
  const named = caller?.spaces.filter((name) => !name.endsWith("*")) ?? [];
  const spaces = [...new Set([...named, ...(listed?.spaces.map(({ name }) => name) ?? [])])];
  return { spaces, person: caller?.speaker ?? "" };
}

function SignIn(props: { lapsed: boolean; onToken: (token: string) => void }): JSX.Element {
  const [token, setToken] = useState("");
  const action = useAction();
  const enter = async (): Promise<void> => {
    await admit(token).catch((error) => {
      const wrong = isSignedOut(error) || error instanceof TypeError;
      throw wrong ? new Error("That token is not valid. Check that you pasted all of it.") : error;
    });
    props.onToken(token.trim());
  };
  return (
    <form class="card" onSubmit={submit(() => action.run(enter))}>
      <p>
        {props.lapsed
          ? "This browser’s token has expired or was revoked. Enter a new one."
          : "Enter your token. This browser will remember it."}
      </p>
      <Input label="Token" type="password" value={token} onChange={setToken} />
      <Failure error={action.error} />
      <button type="submit" class="primary">
        Sign in
      </button>
      <p class="quiet small">
        Whoever set up Earwitness can make you one with <code>earwitness tokens create</code>.
      </p>
    </form>
  );
}

function App(): JSX.Element {
  const [token, setToken] = useSetting("token");
  const [chosen, setChosen] = useSetting("space");
  const access = useLoad(() => admit(token), [token]);
  const { spaces = [], person = "" } = access.value ?? {};
  const space =
    [chosen, "home"].find((name) => spaces.includes(name)) ?? spaces[0] ?? (chosen || "home");
  const account = useMemo(() => ({ url, token, space }), [token, space]);
  if (access.value) {
    return (
      <Shell
        key={`${token} ${space}`}
        account={account}
        person={person}
        spaces={spaces}
        onSpace={setChosen}
        onSignOut={() => setToken("")}
        onError={(error) => isSignedOut(error) && access.retry()}
      />
    );
  }
  if (isSignedOut(access.error)) {
    return (
      <Gate>
        <SignIn lapsed={token !== ""} onToken={setToken} />
      </Gate>
    );
  }
  return (
    <Gate onSignOut={token && access.error ? () => setToken("") : undefined}>
      <Loaded from={access}>{() => null}</Loaded>
    </Gate>
  );
}

render(<App />, document.body);
