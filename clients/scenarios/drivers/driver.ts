// Does what the scenarios ask with the TypeScript library. Its argument names the package's entry.

import { createInterface } from "node:readline";
import { context, propagation, trace, TraceFlags } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import type { ChessError, Options } from "chessrules";
import { type Command, decode, encode } from "./wire.js";

type Members = Record<string, unknown>;

const { Client } = (await import(process.argv[2] ?? "")) as typeof import("chessrules");
const held: unknown[] = [];

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
propagation.setGlobalPropagator(new W3CTraceContextPropagator());

async function fetchTicket(url: string): Promise<string> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response.text();
}

function connect(address: string, { ticketUrl, headers, ...options }: Members): object {
  const reports = { retries: [] as string[], errors: [] as string[] };
  const client = new Client(address, {
    ...(options as Options),
    ticket: ticketUrl ? () => fetchTicket(ticketUrl as string) : undefined,
    headers: headers ? () => headers as Record<string, string> : undefined,
    onRetry: (error) => reports.retries.push(error.reason),
    onError: (error) => reports.errors.push((error as ChessError).reason),
  });
  return Object.assign(client, reports);
}

async function perform({ target, path, args }: Command): Promise<unknown> {
  if (target === undefined) return { $held: held.push(connect(args[0] as string, args[1] as Members)) - 1 };
  const owner = path.slice(0, -1).reduce((each, name) => each[name] as Members, held[target] as Members);
  const name = path.at(-1) ?? "";
  if (!(name in owner)) throw new Error(`there is no ${name}`);
  const member = owner[name];
  const result: unknown = typeof member === "function" ? await member.apply(owner, args) : member;
  if (name === "next" || name === "return") return (result as { value: unknown }).value;
  const isHeld = typeof result === "object" && result && (Symbol.asyncIterator in result || "watch" in result);
  return isHeld ? { $held: held.push(result) - 1 } : result;
}

for await (const line of createInterface(process.stdin)) {
  const command = decode(line) as Command;
  const { id, traceId } = command;
  const span = traceId && { traceId, spanId: "1".repeat(16), traceFlags: TraceFlags.SAMPLED };
  const active = span ? trace.setSpanContext(context.active(), span) : context.active();
  context.with(active, perform, undefined, command).then(
    (value) => console.log(encode({ id, value })),
    (error: Error) => {
      const { reason, rejection } = error as Error & Members;
      console.log(encode({ id, error: { name: error.name, message: error.message, reason, rejection } }));
    },
  );
}
