//! Compiles the schema with protox, so that no `protoc` is needed.

/// RPCs that the first release did not have. Whoever implements a service's trait must not have to add them.
const ADDED_RPCS: &[&str] = &[
    "offer",
    "answer_offer",
    "take_back",
    "adjust_clock",
    "find_helpmate",
    "format_pgn",
    "render_board",
    "set_labels",
    "relay",
    "watch_games",
    "create_ticket",
];

/// tonic's own default bodies are for every RPC or none, and take the streams' associated types away.
fn with_default_body(mut code: String, rpc: &&str) -> Result<String, String> {
    let missing = || format!("the generated trait has no method {rpc}");
    let start = code.find(&format!("  async fn {rpc}(")).ok_or_else(missing)?;
    let end = start + code[start..].find(';').ok_or_else(missing)?;
    code.replace_range(end..=end, r#" { Err(tonic::Status::unimplemented("this service is older than the call")) }"#);
    Ok(code)
}

/// An associated type can have no default, so an added stream returns a boxed one instead.
fn without_stream_type(mut code: String, rpc: &str) -> Result<String, String> {
    let missing = || format!("the generated trait has no stream type for {rpc}");
    let start = code.find(&format!("/// Server streaming response type for the {rpc} method.")).ok_or_else(missing)?;
    let end = start + code[start..].find(';').ok_or_else(missing)?;
    code.replace_range(start..=end, "");
    let boxed = format!("BoxStream<super::{rpc}Response>");
    Ok(code.replace(&format!("Self::{rpc}Stream"), &boxed).replace(&format!("T::{rpc}Stream"), &boxed))
}

pub fn read() -> Result<protox::Compiler, protox::Error> {
    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_imports(true).include_source_info(true);
    compiler.open_files(["chessrules/v1/rules_service.proto", "chessrules/v1/game_service.proto"])?;
    Ok(compiler)
}

pub fn compile(compiler: &protox::Compiler, out: &std::path::Path) -> Result<(), Box<dyn std::error::Error>> {
    std::fs::write(out.join("descriptors.binpb"), compiler.encode_file_descriptor_set())?;

    let mut messages = tonic_prost_build::Config::new();
    messages.enable_type_names().type_name_domain(["."], "type.googleapis.com");
    tonic_prost_build::configure()
        .btree_map(".")
        .bytes(".")
        .type_attribute(".chessrules.v1.BatchResult.result", "#[allow(clippy::large_enum_variant)]")
        .compile_fds_with_config(compiler.file_descriptor_set(), messages)?;

    let generated = out.join("chessrules.v1.rs");
    let code = ADDED_RPCS.iter().try_fold(std::fs::read_to_string(&generated)?, with_default_body)?;
    std::fs::write(generated, without_stream_type(code, "WatchGames")?)?;
    Ok(())
}
