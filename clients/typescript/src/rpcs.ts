// How far each unary RPC is safe to repeat, as docs/api.md gives it.

import { create, type DescMessage, type DescMethodUnary, isMessage } from "@bufbuild/protobuf";
import type { MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import type { Call } from "./call.js";
import { isRefusal, required, Unavailable } from "./errors.js";
import * as pb from "./v1/game_service_pb.js";

/** `crypto.randomUUID` is withheld from pages on plain HTTP. */
export function newId(): string {
  const words = crypto.getRandomValues(new Uint32Array(4));
  return Array.from(words, (word) => word.toString(16).padStart(8, "0")).join("");
}

/** Makes one attempt, and learns the server's time from a reply that has it. */
export async function sendTimed<I extends DescMessage, O extends DescMessage>(
  call: Call,
  method: DescMethodUnary<I, O>,
  request: MessageInitShape<I>,
): Promise<MessageShape<O>> {
  const reply = await call.send(method, request);
  if (isMessage(reply, pb.StatusReplySchema) || isMessage(reply, pb.CheckInResponseSchema)) {
    call.session.serverTime.note(required(reply.serverTime), call.sentAt);
  }
  return reply;
}

export async function callUnary<I extends DescMessage, O extends DescMessage>(
  call: Call,
  method: DescMethodUnary<I, O>,
  init: MessageInitShape<I>,
): Promise<MessageShape<O>> {
  const request = { ...create(method.input, init) };
  const attempt = () => sendTimed(call, method, request);
  if (isMessage(request, pb.StartRequestSchema)) request.gameId ||= newId();
  if (isMessage(request, pb.MoveRequestSchema)) return call.repeat(attempt, request.expectedRevision !== 0);
  if (isMessage(request, pb.SetLabelsRequestSchema) || isMessage(request, pb.RelayRequestSchema)) {
    return edit(call, method.name, request.gameId, attempt);
  }
  try {
    return await call.repeat(attempt);
  } catch (error) {
    const wasDeleted = isMessage(request, pb.DeleteRequestSchema) && isRefusal(error, "GAME_NOT_FOUND");
    if (wasDeleted && call.mayHaveApplied) return create(method.output);
    throw error;
  }
}

/** A repeat of `SetLabels` or `Relay` could undo a newer one, so none is made once a newer one has been sent. */
async function edit<Reply>(call: Call, name: string, gameId: string, attempt: () => Promise<Reply>): Promise<Reply> {
  const latest = call.session.latestEdits;
  latest.set(gameId, call);
  try {
    const reply = await call.repeat(async () => (latest.get(gameId) === call ? attempt() : undefined));
    if (reply !== undefined) return reply;
  } finally {
    if (latest.get(gameId) === call) latest.delete(gameId);
  }
  const message = `${name} got no answer, and is not repeated because a newer one has been sent`;
  throw new Unavailable("SUPERSEDED", message, Code.Unavailable);
}
