"""Writes tests/released_api/frozen.rs: a program that uses every public item of the crate, and so stops compiling
when one of them changes. At a release, rename that file after its own release's commit, list it in main.rs, and run
this on the new release's tree:

    RUSTC_BOOTSTRAP=1 cargo rustdoc --lib -- -Z unstable-options --output-format json
    python3 .ci/freeze_api.py target/doc/chess_rules.json | rustfmt --edition 2024 >tests/released_api/frozen.rs
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = Any

# rustdoc knows another crate's item only by the private module that defines it.
FOREIGN_MODULES = {
    "CompressionEncoding": "tonic::codec",
    "DecodeContext": "prost::encoding",
    "DuplexStream": "tokio::io",
    "WireType": "prost::encoding",
}
UNSTABLE_TRAITS = {"Freeze", "StructuralPartialEq", "UnsafeUnpin"}
# These say that nothing in a type has interior mutability, which is no promise that we make.
UNPROMISED_TRAITS = {"UnwindSafe", "RefUnwindSafe"}
CHANNEL = "tonic::transport::Channel"


def raw(item: Json) -> str:
    return "r#" * (item["name"] in {"move", "type"}) + str(item["name"])


class Freezer:
    def __init__(self, crate: Json) -> None:
        self.index, self.paths = crate["index"], crate["paths"]
        self.public = dict(self.walk(crate["root"], "chess_rules"))
        self.generics: dict[str, str] = {}
        self.count = 0

    def item(self, number: int) -> Json:
        return self.index[str(number)]

    def walk(self, module: int, path: str) -> Iterator[tuple[int, str]]:
        for number in self.item(module)["inner"]["module"]["items"]:
            item = self.item(number)
            if export := item["inner"].get("use"):
                yield export["id"], f"{path}::{export['name']}"
            elif "module" in item["inner"]:
                yield from self.walk(number, f"{path}::{item['name']}")
            else:
                yield number, f"{path}::{item['name']}"

    def path(self, path: Json) -> str:
        if path["id"] in self.public:
            name = self.public[path["id"]]
        else:
            crate, *modules, last = self.paths[str(path["id"])]["path"]
            home = f"std::{modules[0]}" if crate in {"core", "alloc", "std"} else crate.removesuffix("_builder")
            name = f"{FOREIGN_MODULES.get(last, home)}::{last}"
        if called := (path.get("args") or {}).get("parenthesized"):
            return f"{name}({', '.join(map(self.type, called['inputs']))}) -> {self.type(called['output'])}"
        inner = (path.get("args") or {}).get("angle_bracketed", {"args": [], "constraints": []})
        arguments = [self.type(it["type"]) if "type" in it else it["lifetime"] for it in inner["args"]]
        arguments += [f"{it['name']} = {self.type(it['binding']['equality']['type'])}" for it in inner["constraints"]]
        return f"{name}<{', '.join(arguments)}>" if arguments else name

    def type(self, described: Json) -> str:
        if described is None:
            return "()"
        ((kind, it),) = described.items()
        match kind:
            case "resolved_path":
                return self.path(it)
            case "primitive" | "generic":
                return self.generics.get(it, str(it))
            case "borrowed_ref":
                return f"&{it['lifetime'] or ''} {'mut ' if it['is_mutable'] else ''}{self.type(it['type'])}"
            case "tuple":
                return f"({''.join(self.type(part) + ',' for part in it)})"
            case "slice":
                return f"[{self.type(it)}]"
            case "array":
                return f"[{self.type(it['type'])}; {it['len']}]"
            case "impl_trait":
                return "impl " + " + ".join(self.path(b["trait_bound"]["trait"]) for b in it if "trait_bound" in b)
            case "function_pointer":
                inputs = ", ".join(self.type(kind) for _, kind in it["sig"]["inputs"])
                return f"fn({inputs}) -> {self.type(it['sig']['output'])}"
            case "qualified_path":
                return f"Self::{it['name']}"
        raise ValueError(kind)

    def name(self) -> str:
        self.count += 1
        return f"use_{self.count}"

    def function(self, path: str, function: Json) -> Iterator[str]:
        own = [it for it in function["generics"]["params"] if not it["name"].startswith("impl ")]
        if any("type" in it["kind"] for it in own):
            # tonic's builders, which are its own to keep.
            return
        inputs = [self.type(kind) for _, kind in function["sig"]["inputs"]]
        output, header = self.type(function["sig"]["output"]), function["header"]
        lifetimes = ", ".join(it["name"] for it in own)
        if "& " in output and inputs[0].startswith("& "):
            # Only a method may leave out that its result borrows from `self`.
            lifetimes, inputs[0], output = "'s", "&'s" + inputs[0][1:], output.replace("& ", "&'s ")
        yield (
            f"{'const ' * header['is_const']}{'async ' * header['is_async']}fn {self.name()}<{lifetimes}>("
            + ", ".join(f"p{place}: {kind}" for place, kind in enumerate(inputs))
            + f") -> {output} {{ {path}({', '.join(f'p{place}' for place in range(len(inputs)))})"
            + f"{'.await' * header['is_async']} }}"
        )

    def implementations(self, path: str, numbers: list[int]) -> Iterator[str]:
        traits = []
        for block in (self.item(number)["inner"]["impl"] for number in numbers):
            if block["trait"] is None:
                for item in map(self.item, block["items"]):
                    if "function" in item["inner"]:
                        yield from self.function(f"<{path}>::{raw(item)}", item["inner"]["function"])
                    else:
                        yield f"const _: {self.type(item['inner']['assoc_const']['type'])} = {path}::{item['name']};"
            else:
                is_plain = not (block["blanket_impl"] or block["is_negative"] or block["generics"]["params"])
                if is_plain and block["trait"]["path"] not in UNSTABLE_TRAITS | UNPROMISED_TRAITS:
                    traits.append(f"{self.type(block['for'])}: {self.path(block['trait'])}")
        yield f"fn {self.name()}() where {', '.join(traits)} {{}}"

    def data(self, path: str, item: Json) -> Iterator[str]:
        # The schema's messages and enums are documented to grow.
        is_closed = "non_exhaustive" not in item["attrs"] and "::proto::" not in path
        if struct := item["inner"].get("struct"):
            plain = struct["kind"].get("plain", {"fields": [], "has_stripped_fields": True})
            fields = [self.item(number) for number in plain["fields"]]
            checks = "".join(f"let _: {self.type(it['inner']['struct_field'])} = it.{raw(it)};" for it in fields)
            if is_closed and not plain["has_stripped_fields"]:
                checks += f"let {path} {{ {''.join(it['name'] + ': _,' for it in fields)} }} = it;"
        else:
            arms = []
            for variant in map(self.item, item["inner"]["enum"]["variants"]):
                kind, name = variant["inner"]["variant"]["kind"], f"{path}::{variant['name']}"
                if kind == "plain":
                    arms.append(f"{name} => {{}}")
                else:
                    types = [self.type(self.item(field)["inner"]["struct_field"]) for field in kind["tuple"]]
                    bindings = ", ".join(f"p{place}" for place in range(len(types)))
                    uses = "".join(f"let _: {held} = p{place};" for place, held in enumerate(types))
                    arms.append(f"{name}({bindings}) => {{ {uses} }}")
            checks = f"match it {{ {' '.join(arms)} {'' if is_closed else '_ => {}'} }}"
        if checks:
            yield f"fn {self.name()}(it: {path}) {{ {checks} }}"

    def mock(self, path: str, trait: Json) -> Iterator[str]:
        """A service as its users implement it: a new RPC must not be required of them."""
        mock, members = "Mock" + path.rsplit("::", 1)[1], []
        for item in map(self.item, trait["items"]):
            if function := item["inner"].get("function"):
                boxed = function["sig"]["output"]["resolved_path"]["args"]["angle_bracketed"]["args"][0]["type"]
                future = boxed["resolved_path"]["args"]["angle_bracketed"]["args"][0]["type"]["dyn_trait"]["traits"][0]
                output = future["trait"]["args"]["angle_bracketed"]["constraints"][0]["binding"]["equality"]["type"]
                request = self.type(function["sig"]["inputs"][1][1])
                members.append(f"async fn {raw(item)}(&self, _: {request}) -> {self.type(output)} {{ loop {{}} }}")
            else:
                stream = item["inner"]["assoc_type"]["bounds"][0]["trait_bound"]["trait"]["args"]["angle_bracketed"]
                held = self.type(stream["constraints"][0]["binding"]["equality"]["type"])
                members.append(f"type {item['name']} = futures_util::stream::Empty<{held}>;")
        yield f"struct {mock}; #[tonic::async_trait] impl {path} for {mock} {{ {' '.join(members)} }}"
        yield f"fn {self.name()}() {{ tonic::service::Routes::new({path}Server::new({mock})); }}"

    def program(self) -> Iterator[str]:
        yield "// Generated by .ci/freeze_api.py. Do not edit it: if it stops compiling, a released item has changed.\n"
        for number, path in sorted(self.public.items(), key=lambda pair: pair[1]):
            item = self.item(number)
            ((kind, inner),) = item["inner"].items()
            path += f"<{CHANNEL}>" if path.endswith("Client") else ""
            self.generics = {"Self": path, "T": CHANNEL}
            if kind in {"struct", "enum"} and not path.endswith("Server"):
                yield from self.data(path, item)
                yield from self.implementations(path, inner["impls"])
            elif kind == "function":
                yield from self.function(path, inner)
            elif kind == "trait":
                yield from self.mock(path, inner)
            elif kind == "constant":
                yield f"const _: {self.type(inner['type'])} = {path};"


if __name__ == "__main__":
    print("\n".join(Freezer(json.loads(Path(sys.argv[1]).read_text())).program()))
