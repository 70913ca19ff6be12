// How values travel between the scenarios and a driver, in lines of JSON. `driver.py` has the same in Python.

import { createRegistry, fromBinary, isMessage, toBinary } from "@bufbuild/protobuf";
import {
  file_chessrules_v1_game_service,
  file_chessrules_v1_rules_service,
  file_chessrules_v1_types,
} from "chessrules";

const registry = createRegistry(
  file_chessrules_v1_game_service,
  file_chessrules_v1_rules_service,
  file_chessrules_v1_types,
);

export interface Command {
  id: number;
  /** The number of a client, a game or a stream that the driver holds. With none, it makes a client. */
  target?: number;
  /** Such as ["games", "move"]. It is called if it is a method, and else read. */
  path: string[];
  args: unknown[];
  /** Makes the call within this OpenTelemetry trace. */
  traceId?: string;
}

export interface Answer {
  id: number;
  value?: unknown;
  error?: { name: string; message: string };
}

function schemaOf(typeName: string) {
  const schema = registry.getMessage(typeName);
  if (!schema) throw new Error(`${typeName} is not in the schema`);
  return schema;
}

export function encode(value: unknown): string {
  return JSON.stringify(value, function (this: Record<string, unknown>, key, each: unknown) {
    const original = this[key];
    if (original instanceof Uint8Array) return { $bytes: Buffer.from(original).toString("base64") };
    if (each instanceof Map) return Object.fromEntries(each) as object;
    return isMessage(each) ? { $type: each.$typeName, data: toBinary(schemaOf(each.$typeName), each) } : each;
  });
}

export function decode(line: string): unknown {
  return JSON.parse(line, (_, each: { $bytes?: string; $type?: string; $source?: unknown[]; data: Buffer } | null) => {
    if (each?.$bytes !== undefined) return Buffer.from(each.$bytes, "base64");
    if (each?.$source) return () => each.$source;
    return each?.$type ? fromBinary(schemaOf(each.$type), each.data) : (each ?? undefined);
  });
}
