import { type DescMessage, type MessageInitShape, ScalarType } from "@bufbuild/protobuf";
import { Code, ConnectError, type Transport } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";

/** Where the daemon is, and what every request carries. */
export interface Connection {
  /** It ends in a slash. */
  url: string;
  token: string;
  timeoutMs: number;
  defaults: { space: string; asker: string; timeZone: string };
}

export const RETRY_MS = 500;

/** Whether the same call may work later: the daemon was away, slow or overloaded. */
export function isRetryable(error: unknown): boolean {
  if (!(error instanceof ConnectError)) return false;
  return (
    error.code === Code.Unavailable ||
    error.code === Code.DeadlineExceeded ||
    error.details.some((detail) => "type" in detail && detail.type === "google.rpc.RetryInfo")
  );
}

export function unreachable(url: string, cause?: unknown): ConnectError {
  const message = `cannot reach earwitnessd at ${url}; is it running with --http-listen?`;
  return new ConnectError(message, Code.Unavailable, undefined, undefined, cause);
}

export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** `crypto.randomUUID` is missing from pages that are served over plain HTTP. */
export function randomId(): string {
  return crypto.getRandomValues(new BigUint64Array(2)).join("-");
}

/** Fills in the fields that `request` leaves out. One that it gives stays, even if it is empty. */
function withDefaults<I extends DescMessage>(
  schema: I,
  request: MessageInitShape<I>,
  { defaults }: Connection,
): MessageInitShape<I> {
  const known = Object.entries(defaults).filter(
    ([name]) => schema.field[name]?.scalar === ScalarType.STRING,
  );
  return { ...Object.fromEntries(known), ...request };
}

export function createTransport(connection: Connection): Transport {
  const transport = createConnectTransport({
    baseUrl: connection.url,
    useBinaryFormat: true,
    fetch: async (url, init) => {
      const headers = new Headers(init?.headers);
      if (connection.token) headers.set("authorization", `Bearer ${connection.token}`);
      try {
        return await fetch(url, { ...init, headers });
      } catch (error) {
        throw init?.signal?.aborted ? error : unreachable(connection.url, error);
      }
    },
  });
  return {
    unary: (method, signal, timeoutMs, headers, request) => {
      const filled = withDefaults(method.input, request, connection);
      return transport.unary(method, signal, timeoutMs ?? connection.timeoutMs, headers, filled);
    },
    stream: (method, signal, timeoutMs, headers, requests) => {
      async function* filled() {
        for await (const request of requests) yield withDefaults(method.input, request, connection);
      }
      return transport.stream(method, signal, timeoutMs, headers, filled());
    },
  };
}
