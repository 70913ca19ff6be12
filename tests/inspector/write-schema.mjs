// Writes the API's types from a real server's /openapi.json, so that the page is checked against what it will be sent.

import { writeFile } from "node:fs/promises";
import openapiTS, { astToString } from "openapi-typescript";
import { Server } from "./server.mjs";

const server = await Server.start();
const schema = await (await fetch(`${server.origin}/openapi.json`)).json().finally(() => server.kill());
const types = await openapiTS(schema, { rootTypes: true, rootTypesNoSchemaPrefix: true });
await writeFile(new URL("schema.d.ts", import.meta.url), astToString(types));
