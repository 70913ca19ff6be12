//! The connection's parameters: from the URL, then its service, then the `PG*` variables.
//!
//! No error repeats a value: a password with a stray `?` or `&` can land anywhere in the URL.

use std::collections::HashMap;
use std::str::FromStr;

use percent_encoding::percent_decode_str;

use super::files;
use crate::text::quoted;

enum Support {
    Full,
    /// Only these values, which ask for nothing that we do not do anyway.
    Only(&'static [&'static str]),
    /// It changes nothing for this client.
    Moot,
}

use Support::{Full, Moot, Only};

/// Each of libpq's parameters, with its variable.
const KNOWN: [(&str, &str, Support); 46] = [
    ("host", "PGHOST", Full),
    ("hostaddr", "PGHOSTADDR", Full),
    ("port", "PGPORT", Full),
    ("dbname", "PGDATABASE", Full),
    ("user", "PGUSER", Full),
    ("password", "PGPASSWORD", Full),
    ("passfile", "PGPASSFILE", Full),
    ("service", "PGSERVICE", Full),
    ("options", "PGOPTIONS", Full),
    ("application_name", "PGAPPNAME", Full),
    ("fallback_application_name", "", Full),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Full),
    ("tcp_user_timeout", "", Full),
    ("keepalives", "", Full),
    ("keepalives_idle", "", Full),
    ("keepalives_interval", "", Full),
    ("keepalives_count", "", Full),
    // tokio-postgres's name for the one before.
    ("keepalives_retries", "", Full),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", Full),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", Full),
    ("channel_binding", "PGCHANNELBINDING", Full),
    ("sslmode", "PGSSLMODE", Full),
    ("requiressl", "PGREQUIRESSL", Full),
    // JDBC's, which libpq takes in a URL.
    ("ssl", "", Only(&["true"])),
    ("sslnegotiation", "PGSSLNEGOTIATION", Full),
    ("sslrootcert", "PGSSLROOTCERT", Full),
    ("sslcert", "PGSSLCERT", Full),
    ("sslkey", "PGSSLKEY", Full),
    ("sslsni", "PGSSLSNI", Full),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", Full),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", Full),
    ("sslcertmode", "PGSSLCERTMODE", Only(&["allow", "disable"])),
    ("gssencmode", "PGGSSENCMODE", Only(&["disable", "prefer"])),
    ("replication", "", Only(&["0", "false", "off", "no"])),
    ("min_protocol_version", "PGMINPROTOCOLVERSION", Only(&["3.0"])),
    ("sslcrl", "PGSSLCRL", Only(&[])),
    ("sslcrldir", "PGSSLCRLDIR", Only(&[])),
    ("requirepeer", "PGREQUIREPEER", Only(&[])),
    ("require_auth", "PGREQUIREAUTH", Only(&[])),
    ("max_protocol_version", "", Moot),
    ("client_encoding", "", Moot),
    ("sslcompression", "", Moot),
    ("sslpassword", "", Moot),
    ("krbsrvname", "", Moot),
    ("gsslib", "", Moot),
    ("gssdelegation", "", Moot),
];

const UNREADABLE: &str =
    "the URL cannot be read; check its port and parameters, and percent-encode any @ : / ? & in the password";

/// It has no `Debug`, because it holds the password.
pub(super) struct Parameters(HashMap<String, Vec<u8>>);

impl Parameters {
    pub(super) fn read(url: &str) -> Result<Self, String> {
        let mut found = Self::of_url(url).ok_or(UNREADABLE)?;
        if let Some(service) = found.get("service").map(str::to_owned).or_else(|| std::env::var("PGSERVICE").ok()) {
            files::service(&service)?.into_iter().for_each(|(name, value)| found.offer(&name, value));
        }
        if let Some(unknown) = found.0.keys().find(|name| KNOWN.iter().all(|(known, ..)| known != name)) {
            let may_be_password =
                url.contains("password=") || url.split_once('?').is_some_and(|url| url.1.contains('@'));
            let named = format!("{} is no connection parameter that this server knows", quoted(unknown));
            return Err(if may_be_password { UNREADABLE.to_owned() } else { named });
        }
        if found.get("ssl").is_some() || found.get("requiressl") == Some("1") {
            found.offer("sslmode", "require".to_owned());
        }
        for (name, variable, support) in &KNOWN {
            std::env::var(variable).into_iter().for_each(|value| found.offer(name, value));
            if let (Only(values), Some(value)) = (support, found.get(name))
                && !values.contains(&value)
            {
                let name = found.describe(name);
                let advice = values.join(" or ");
                let advice = if values.is_empty() { String::new() } else { format!(", or make it {advice}") };
                return Err(format!("{name} works in libpq, but not in this server; leave it out{advice}"));
            }
        }
        Ok(found)
    }

    fn of_url(url: &str) -> Option<Self> {
        let (_, rest) = url.split_once("://")?;
        // A password may hold a bare slash or question mark, and a parameter a bare at sign.
        let is_parameter = |before: &str| {
            before.split_once('?').is_some_and(|(_, query)| {
                KNOWN.iter().any(|(name, ..)| query.strip_prefix(name).is_some_and(|rest| rest.starts_with('=')))
            })
        };
        let (credentials, rest) =
            rest.split_once('@').filter(|(before, _)| !is_parameter(before)).unwrap_or(("", rest));
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (addresses, dbname) = rest.split_once('/').unwrap_or((rest, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = addresses.split(',').map(host_and_port).collect::<Option<_>>()?;
        let hosts = hosts.join(",");
        let ports = ports.join(",");
        let parts = [("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", dbname)];
        let mut found = HashMap::new();
        let parameters = query.split('&').filter(|parameter| !parameter.is_empty()).map(|pair| pair.split_once('='));
        for pair in
            parts.into_iter().filter(|(_, value)| value.contains(|letter| letter != ',')).map(Some).chain(parameters)
        {
            let (name, value) = pair?;
            found
                .insert(percent_decode_str(name).decode_utf8().ok()?.into_owned(), percent_decode_str(value).collect());
        }
        Some(Self(found))
    }

    /// Sets a parameter, unless an earlier source has.
    fn offer(&mut self, name: &str, value: String) {
        self.0.entry(name.to_owned()).or_insert(value.into_bytes());
    }

    pub(super) fn bytes(&self, name: &str) -> Option<&[u8]> {
        self.0.get(name).map(Vec::as_slice).filter(|value| !value.is_empty())
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.bytes(name)?).ok()
    }

    pub(super) fn list(&self, name: &str) -> Vec<&str> {
        self.get(name).map(|list| list.split(',').collect()).unwrap_or_default()
    }

    pub(super) fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, String> {
        let wrong = |_| format!("{} must be a whole number", self.describe(name));
        self.get(name).map(|value| value.trim().parse().map_err(wrong)).transpose()
    }

    /// What `choices` has for the parameter's value.
    pub(super) fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>, String> {
        let Some(value) = self.get(name) else { return Ok(None) };
        let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value)).map(|(_, chosen)| *chosen);
        let words = || choices.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", ");
        chosen.map(Some).ok_or_else(|| format!("{} must be one of {}", self.describe(name), words()))
    }

    /// Its name, and its variable's if that is where it came from.
    fn describe(&self, name: &str) -> String {
        let is_source = |variable| std::env::var(variable).ok().as_deref() == self.get(name);
        match KNOWN.iter().find(|(known, variable, _)| *known == name && is_source(variable)) {
            Some((_, variable, _)) => format!("{name} ({variable})"),
            None => name.to_owned(),
        }
    }
}

fn host_and_port(address: &str) -> Option<(&str, &str)> {
    let (host, port) = match address.strip_prefix('[') {
        Some(bracketed) => bracketed.split_once(']')?,
        None => address.split_at(address.find(':').unwrap_or(address.len())),
    };
    Some((host, if port.is_empty() { port } else { port.strip_prefix(':')? }))
}
