//! libpq's password file and service file.

use std::path::{Path, PathBuf};

use crate::tls::pem::read_text;

/// A file under the home folder, if it is there.
pub(super) fn at_home(name: &str) -> Option<PathBuf> {
    std::env::home_dir().map(|home| home.join(name)).filter(|path| path.exists())
}

/// The password on the first line that matches the host, port, database and user.
pub(super) fn password(file: &Path, wanted: [&str; 4]) -> Option<String> {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&file.metadata().ok()?) & 0o077 != 0 {
        tracing::warn!("the PostgreSQL password file is ignored, because others can read it; chmod it to 0600");
        return None;
    }
    let text = read_text("passfile", file).ok()?;
    text.lines().filter(|line| !line.starts_with('#')).map(fields).find_map(|fields| {
        let matches = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
        fields.into_iter().nth(wanted.len()).filter(|_| matches)
    })
}

/// Splits at colons. A backslash escapes what follows it.
fn fields(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        match letter {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(letters.next().unwrap_or('\\')),
            _ => field.push(letter),
        }
    }
    fields.push(field);
    fields
}

/// The parameters under `[name]` in the user's service file, or else the system's.
pub(super) fn service(name: &str) -> Result<Vec<(String, String)>, String> {
    let own = std::env::var_os("PGSERVICEFILE").map(PathBuf::from).or_else(|| at_home(".pg_service.conf"));
    let system = std::env::var_os("PGSYSCONFDIR").map(|folder| Path::new(&folder).join("pg_service.conf"));
    let heading = format!("[{name}]");
    for file in own.into_iter().chain(system.filter(|file| file.exists())) {
        let text = read_text("service", &file)?;
        let mut lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
        if lines.any(|line| line == heading) {
            let pairs = lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
            return Ok(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect());
        }
    }
    Err("service: it is not in PGSERVICEFILE, ~/.pg_service.conf or PGSYSCONFDIR".to_owned())
}
