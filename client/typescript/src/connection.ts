import { type DescMessage, type MessageInitShape, ScalarType } from "@bufbuild/protobuf";
import { Code, ConnectError, type Transport } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { type Daemons, spaceHeader } from "./daemons.js";
import * as v1 from "./v1.js";

/** Where the daemons are, and what every request carries. */
export interface Connection {
  daemons: Daemons;
  token: string;
  timeoutMs: number;
  defaults: { space: string; asker: string; timeZone: string };
}

export const RETRY_MS = 500;
// A second such call would add to what the first did.
const SENT_ONCE = ["EnrollSpeaker", "TeachSound", "CreateToken", "Backup"];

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

function isUnavailable(error: unknown): error is ConnectError {
  return error instanceof ConnectError && error.code === Code.Unavailable;
}

/** The headers of a call, with its space for a proxy to hash. */
function headersFor(request: object, given: HeadersInit | undefined, connection: Connection) {
  const { space } = request as { space?: string | { name?: string } };
  const name = (typeof space === "string" ? space : space?.name) || connection.defaults.space;
  const headers = new Headers(given);
  headers.set("earwitness-space", spaceHeader(name));
  if (connection.token) headers.set("authorization", `Bearer ${connection.token}`);
  return headers;
}

function transportTo(url: string): Transport {
  return createConnectTransport({
    baseUrl: url,
    useBinaryFormat: true,
    fetch: async (target, init) => {
      try {
        const response = await fetch(target, init);
        if (response.headers.get("content-type") !== "application/proto") return response;
        // A reply that is cut off is a lost daemon too.
        return new Response(await response.arrayBuffer(), response);
      } catch (error) {
        throw init?.signal?.aborted ? error : unreachable(url, error);
      }
    },
  });
}

/** Tries each of `urls` once, until one is not unavailable. */
async function failOver<T>(
  daemons: Daemons,
  urls: string[],
  signal: AbortSignal | undefined,
  attempt: (transport: Transport, signal?: AbortSignal) => Promise<T>,
): Promise<T> {
  let failure: ConnectError | undefined;
  for (const url of urls) {
    const frozen = new AbortController();
    const stopGuarding = daemons.guard(url, () => frozen.abort());
    try {
      if (!stopGuarding) return await attempt(transportTo(url), signal);
      const signals = signal ? [signal, frozen.signal] : [frozen.signal];
      return await attempt(transportTo(url), AbortSignal.any(signals));
    } catch (reason) {
      const error = frozen.signal.aborted ? unreachable(url) : reason;
      if (isUnavailable(error) || ConnectError.from(error).code === Code.DeadlineExceeded) {
        daemons.shun(url);
      }
      if (!isUnavailable(error)) throw error;
      // What a daemon said tells more than a refused connection, which has a cause.
      if (!failure || failure.cause) failure = error;
    } finally {
      stopGuarding?.();
    }
  }
  throw failure;
}

export function createTransport(connection: Connection): Transport {
  const { daemons } = connection;
  return {
    async unary(method, signal, timeoutMs = connection.timeoutMs, given, request) {
      let filled = withDefaults(method.input, request, connection);
      const headers = headersFor(filled, given, connection);
      const deadline = performance.now() + timeoutMs;
      // Connect takes zero for no deadline.
      const left = () => (timeoutMs > 0 ? Math.max(1, Math.ceil(deadline - performance.now())) : 0);
      let urls = daemons.inOrder();
      if (urls.length > 1 && method.name === "AddTurns") {
        const { requestId } = filled as { requestId?: string };
        filled = { ...filled, requestId: requestId || randomId() };
      }
      if (urls.length > 1 && SENT_ONCE.includes(method.name)) {
        // A read finds a daemon that has its database. Even a refusal shows that.
        const { space } = connection.defaults;
        await failOver(daemons, urls, signal, (transport, signal) =>
          transport.unary(v1.AdminService.method.getSpace, signal, left(), headers, { space }),
        ).catch((error) => {
          if (isUnavailable(error)) throw error;
        });
        urls = daemons.inOrder().slice(0, 1);
      }
      return failOver(daemons, urls, signal, (transport, signal) =>
        transport.unary(method, signal, left(), headers, filled),
      );
    },
    // Over HTTP, a streaming call has one request. It moves on only until its reply begins.
    async stream(method, signal, timeoutMs, given, requests) {
      const { value } = await requests[Symbol.asyncIterator]().next();
      const filled = withDefaults(method.input, value, connection);
      const headers = headersFor(filled, given, connection);
      async function* one() {
        yield filled;
      }
      return failOver(daemons, daemons.inOrder(), signal, async (transport, signal) => {
        const response = await transport.stream(method, signal, timeoutMs, headers, one());
        const messages = response.message[Symbol.asyncIterator]();
        // A refusal comes in place of the first message.
        const first = await messages.next();
        async function* all() {
          for (let next = first; !next.done; next = await messages.next()) yield next.value;
        }
        return { ...response, message: all() };
      });
    },
  };
}
