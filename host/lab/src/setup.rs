//! `thenar lab init`: the brokers' configuration, and a file for each member.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use thenar_core::text::{quote, word};
use thenar_core::{Error, Result, TomlFile, code};
use thenar_store::{private_folder, write_private};
use url::Url;

use crate::member::{Member, Role, check_name};
use crate::permissions;

const RECORD: &str = "lab.toml";
const CLIENT_PORT: u16 = 4222;
/// A broker talks to the others this far above its port for clients, as NATS's defaults do.
const CLUSTER_PORT_OFFSET: u16 = 2_000;

/// What to make, or to change in a lab that the folder holds already.
pub struct Setup {
    /// Each is `HOST` or `HOST:PORT`.
    pub brokers: Vec<String>,
    pub added: Vec<(Role, String)>,
    pub removed: Vec<String>,
}

#[derive(Serialize)]
pub struct LabFiles {
    /// The folder held no lab before.
    pub new: bool,
    pub brokers: Vec<PathBuf>,
    pub members: BTreeMap<String, PathBuf>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Address {
    host: String,
    port: u16,
}

impl Address {
    fn parse(text: &str) -> Result<Self> {
        let wrong = || Error::invalid(format!("{} is not HOST or HOST:PORT", quote(text)));
        let url = Url::parse(&format!("tls://{text}")).map_err(|_| wrong())?;
        let port = url.port().unwrap_or(CLIENT_PORT);
        if !url.path().is_empty() || !url.username().is_empty() {
            return Err(wrong());
        }
        Ok(Self { host: url.host_str().ok_or_else(wrong)?.into(), port })
    }

    fn cluster_port(&self) -> u16 {
        self.port.checked_add(CLUSTER_PORT_OFFSET).unwrap_or(self.port - CLUSTER_PORT_OFFSET)
    }

    /// A broker that is reached by an address listens on that one alone.
    fn listen(&self, port: u16) -> String {
        match self.host.as_str() {
            "localhost" => format!("127.0.0.1:{port}"),
            host if host.starts_with("127.") || host.starts_with('[') => format!("{host}:{port}"),
            _ => format!("0.0.0.0:{port}"),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Account {
    role: Role,
    password: String,
}

/// All that the other files are made from.
#[derive(Serialize, Deserialize)]
struct Record {
    /// The key of this authority is not kept, so it can sign nothing more.
    authority: String,
    certificate: String,
    key: String,
    brokers: Vec<Address>,
    members: BTreeMap<String, Account>,
}

impl Record {
    fn new(brokers: Vec<Address>) -> Result<Self, rcgen::Error> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "thenar lab authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;

        let hosts = brokers.iter().map(|broker| broker.host.trim_matches(['[', ']']).to_owned());
        let mut params = CertificateParams::new(hosts.collect::<Vec<_>>())?;
        params.distinguished_name.push(DnType::CommonName, "thenar lab broker");
        // Brokers prove themselves to each other with it too.
        params.extended_key_usages =
            vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        let key = KeyPair::generate()?;
        Ok(Self {
            authority: authority.pem(),
            certificate: params.signed_by(&key, &authority)?.pem(),
            key: key.serialize_pem(),
            brokers,
            members: BTreeMap::new(),
        })
    }

    fn member(&self, name: &str, account: &Account) -> Member {
        let url = |Address { host, port }: &Address| format!("tls://{host}:{port}");
        Member {
            name: name.into(),
            role: account.role,
            servers: self.brokers.iter().map(url).collect(),
            password: Some(account.password.clone()),
            certificate: Some(self.authority.clone()),
        }
    }

    /// NATS reads JSON as its configuration.
    fn broker_config(&self, folder: &Path, name: &str, address: &Address) -> Value {
        let user = |(name, account): (&String, &Account)| {
            let permissions = permissions::of(account.role, name);
            json!({"user": name, "password": account.password, "permissions": permissions})
        };
        let mut tls =
            json!({"cert_file": folder.join("broker.pem"), "key_file": folder.join("broker.key")});
        let mut config = json!({
            "server_name": name,
            "listen": address.listen(address.port),
            "tls": tls,
            "jetstream": {"store_dir": folder.join(format!("{name}-data"))},
            "authorization": {"users": self.members.iter().map(user).collect::<Vec<_>>()},
        });
        if self.brokers.len() > 1 {
            let route = |other: &Address| format!("nats://{}:{}", other.host, other.cluster_port());
            let others = self.brokers.iter().filter(|other| *other != address);
            tls["ca_file"] = json!(folder.join("authority.pem"));
            config["cluster"] = json!({
                "name": "thenar",
                "listen": address.listen(address.cluster_port()),
                "routes": others.map(route).collect::<Vec<_>>(),
                "tls": tls,
            });
        }
        config
    }

    fn write(&self, folder: &Path) -> Result<LabFiles> {
        let whole = std::path::absolute(folder);
        let whole = whole.map_err(|cause| Error::storage(folder.display(), cause))?;
        let write = |name: &str, text: &str| {
            write_private(&folder.join(name), text.as_bytes()).map(|()| folder.join(name))
        };
        let new = !folder.join(RECORD).exists();
        write(RECORD, &toml::to_string(self).unwrap_or_default())?;
        write("authority.pem", &self.authority)?;
        write("broker.pem", &self.certificate)?;
        write("broker.key", &self.key)?;
        let mut files = LabFiles { new, brokers: Vec::new(), members: BTreeMap::new() };
        for (number, address) in (1..).zip(&self.brokers) {
            let name =
                if self.brokers.len() == 1 { "nats".into() } else { format!("nats-{number}") };
            let config = self.broker_config(&whole, &name, address);
            files.brokers.push(write(&format!("{name}.conf"), &format!("{config:#}\n"))?);
        }
        for (name, account) in &self.members {
            let text = toml::to_string(&self.member(name, account)).unwrap_or_default();
            files.members.insert(name.clone(), write(&member_file(account.role, name), &text)?);
        }
        Ok(files)
    }
}

fn member_file(role: Role, name: &str) -> String {
    format!("{}-{name}.toml", word(role))
}

impl Setup {
    fn record_in(&self, folder: &Path) -> Result<Record> {
        let mut brokers =
            self.brokers.iter().map(|text| Address::parse(text)).collect::<Result<Vec<_>>>()?;
        let file = folder.join(RECORD);
        if let Some(bytes) = thenar_config::read_optional(&file)? {
            let record: Record =
                TomlFile::new(file.to_string_lossy(), code::INVALID_CONFIG, &bytes).parse()?;
            if !brokers.is_empty() && brokers != record.brokers {
                let message = format!("the lab in {} has other brokers", folder.display());
                return Err(Error::new(code::CONFLICT, message)
                    .hint("Leave out --broker to change its members, or name a new folder."));
            }
            return Ok(record);
        }
        if (1..brokers.len()).any(|place| brokers[..place].contains(&brokers[place])) {
            return Err(Error::invalid("a broker is named twice"));
        }
        if brokers.len() == 2 {
            return Err(Error::invalid("two brokers cannot elect a leader when one is lost")
                .hint("Name one, or three or more."));
        }
        if brokers.is_empty() {
            brokers.push(Address::parse("localhost")?);
        }
        Record::new(brokers)
            .map_err(|cause| Error::invalid(format!("no certificate can be made: {cause}")))
    }

    /// Members that are there already keep their passwords.
    pub fn write_to(&self, folder: &Path) -> Result<LabFiles> {
        let mut record = self.record_in(folder)?;
        let mut outdated = Vec::new();
        for name in &self.removed {
            let Some(account) = record.members.remove(name) else {
                return Err(Error::unknown(code::NOT_FOUND, "member", name, record.members.keys()));
            };
            outdated.push(folder.join(member_file(account.role, name)));
        }
        let mut added = self.added.clone();
        // With no users, the broker would let everyone in.
        let mut roles = record.members.values().map(|account| account.role);
        if !roles.any(|role| role == Role::Operator)
            && !added.iter().any(|(role, _)| *role == Role::Operator)
        {
            added.push((Role::Operator, "admin".into()));
        }
        for (role, name) in added {
            check_name(&name)?;
            // Buckets and files are named after members, and some file systems ignore case.
            let taken = record.members.iter().find(|(own, _)| own.eq_ignore_ascii_case(&name));
            if let Some((own, account)) = taken
                && (*own != name || account.role != role)
            {
                let message = format!("the lab has the {} {own} already", word(account.role));
                return Err(Error::new(code::CONFLICT, message).hint("Choose another name."));
            }
            record
                .members
                .entry(name)
                .or_insert(Account { role, password: thenar_core::new_token() });
        }
        private_folder(folder).map_err(|cause| Error::storage(folder.display(), cause))?;
        for file in outdated {
            // It may have been moved to its member's machine.
            let _ = std::fs::remove_file(file);
        }
        record.write(folder)
    }
}
