// The library's errors, and which of Connect's become which.

import { Code, ConnectError } from "@connectrpc/connect";
import { type Rejection, RejectionSchema } from "./v1/types_pb.js";

const TRANSIENT_CODES = [Code.Unavailable, Code.DeadlineExceeded, Code.Canceled];
const PROXY_REFUSALS = new Map([
  [Code.Unauthenticated, "UNAUTHENTICATED"],
  [Code.PermissionDenied, "PERMISSION_DENIED"],
]);

/** `reason` is for programs, and `message` for people. */
export class ChessError extends Error {
  constructor(
    readonly reason: string,
    message: string,
    readonly code = Code.Unknown,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** The server said no, and would say so again. For a move that the rules refuse, `rejection` says why. */
export class Refused extends ChessError {
  override name = "Refused";
  rejection: Rejection | undefined;
}

/** No answer came in time. A change may or may not have been made. */
export class Unavailable extends ChessError {
  override name = "Unavailable";
}

export class Closed extends ChessError {
  override name = "Closed";

  constructor() {
    super("CLOSED", "the client has been closed", Code.Canceled);
  }
}

export function fromConnect(caught: unknown, address: string): Error {
  const error = ConnectError.from(caught);
  const { code, rawMessage } = error;
  const reason = error.metadata.get("chess-reason");
  // Only the server gives a reason, so an error without one is from the network, a proxy, or the request itself.
  if (reason === null) {
    if (rawMessage.startsWith("serialize ")) return new TypeError(rawMessage);
    const message = `${address}: ${rawMessage || Code[code]}`;
    const refusal = PROXY_REFUSALS.get(code);
    if (refusal) return new Refused(refusal, message, code);
    const failure = code === Code.DeadlineExceeded ? "DEADLINE_EXCEEDED" : "UNREACHABLE";
    return new Unavailable(failure, message, code, { cause: error });
  }
  if (TRANSIENT_CODES.includes(code) || reason === "OVERLOADED") return new Unavailable(reason, rawMessage, code);
  const refused = new Refused(reason, rawMessage, code);
  refused.rejection = error.findDetails(RejectionSchema)[0];
  return refused;
}

export function lostRevision(revision: number): Refused {
  const message = `the server does not have revision ${revision} as it was seen; its store may have been restored`;
  return new Refused("REVISION_MISMATCH", message, Code.Aborted);
}

export function isRefusal(error: unknown, ...reasons: string[]): error is Refused {
  return error instanceof Refused && reasons.includes(error.reason);
}

/** For a field that the server always sets, and that protobuf's types leave optional. */
export function required<T>(field: T | undefined): T {
  if (field === undefined) throw new TypeError("the server's reply lacks a field that it must have");
  return field;
}
