//! waltax.toml: named workloads and their budgets.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use toml::de::{DeTable, DeValue};

use super::budget::{Budgets, Limit, Subject};
use super::unknown;
use crate::text_file;

pub const DEFAULT_PATH: &str = "waltax.toml";
const FORMAT_VERSION: u64 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// These may also stand at the top of the file, for every workload.
const SHARED_KEYS: [&str; 8] = [
    "setup",
    "setup_sql",
    "databases",
    "all_databases",
    "settings",
    "budgets",
    "fail_on",
    "ignore",
];
const TOP_KEYS: [&str; 2] = ["format_version", "workloads"];
const WORKLOAD_KEYS: [&str; 4] = ["command", "sql", "baseline", "operations"];

/// Something to run against the server.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Shell { line: String, folder: PathBuf },
    SqlFile(PathBuf),
}

/// How to run and judge one workload.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Plan {
    pub name: Option<String>,
    pub setup: Vec<Step>,
    pub work: Option<Step>,
    pub baseline: Option<PathBuf>,
    pub operations: Option<u64>,
    /// Names or oids.
    pub databases: Vec<String>,
    pub all_databases: bool,
    /// Of a throw-away cluster.
    pub settings: BTreeMap<String, String>,
    pub budgets: Budgets,
    pub fail_on: Vec<String>,
    pub ignore: Vec<String>,
}

/// One plan for each workload, in the order of their names. A file with none gives one without a name.
pub fn load(path: &Path) -> Result<Vec<Plan>> {
    let folder = path.parent().unwrap_or(Path::new(""));
    text_file::read(path, MAX_FILE_BYTES)
        .and_then(|text| parse(&text, folder))
        .with_context(|| format!("cannot read {}", path.display()))
}

fn parse(text: &str, folder: &Path) -> Result<Vec<Plan>> {
    // Unlike a deserializer, this parser keeps the sign that makes `+1` a margin. Its own message
    // quotes the line, which may be a command with a password in it.
    let table = DeTable::parse(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        anyhow!("line {}: {}", before.matches('\n').count() + 1, error.message())
    })?;
    let top = Section { path: String::new(), table: table.get_ref(), folder };
    let version = top.get("format_version", "a whole number", whole_number)?;
    ensure!(
        version.is_none_or(|version| version == FORMAT_VERSION),
        "this waltax reads only format_version {FORMAT_VERSION}"
    );
    top.allow(&TOP_KEYS)?;
    let shared = top.shared(Plan::default())?;
    let Some(workloads) = top.section("workloads")?.filter(|all| !all.table.is_empty()) else {
        return Ok(vec![shared]);
    };
    let plan =
        |name| workloads.section(name).transpose().map(|own| own?.workload(name, shared.clone()));
    let plans = workloads.keys().filter_map(plan).collect::<Result<Vec<_>>>()?;
    let mut owners = BTreeMap::new();
    for (path, name) in
        plans.iter().filter_map(|plan| plan.baseline.as_ref().zip(plan.name.as_ref()))
    {
        if let Some(other) = owners.insert(path, name) {
            bail!("the workloads {other} and {name} have the same baseline; give each its own");
        }
    }
    Ok(plans)
}

struct Section<'a> {
    /// With a dot at its end, unless it is the top.
    path: String,
    table: &'a DeTable<'a>,
    folder: &'a Path,
}

impl<'a> Section<'a> {
    fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.table.keys().map(|key| &**key.get_ref())
    }

    fn value(&self, key: &str) -> Option<&'a DeValue<'a>> {
        self.table.get(key).map(|value| value.get_ref())
    }

    fn allow(&self, own_keys: &[&str]) -> Result<()> {
        let known = || own_keys.iter().chain(&SHARED_KEYS).copied();
        let Some(key) = self.keys().find(|key| !known().any(|known| known == *key)) else {
            return Ok(());
        };
        let path = &self.path;
        match key {
            _ if WORKLOAD_KEYS.contains(&key) => bail!("{key} belongs under [workloads.NAME]"),
            _ if key.parse::<Subject>().is_ok() => bail!("{key} belongs under [{path}budgets]"),
            _ => bail!("{path}{key}: {}", unknown("key", key, known())),
        }
    }

    fn get<T>(
        &self,
        key: &str,
        what: &str,
        read: impl Fn(&'a DeValue<'a>) -> Option<T>,
    ) -> Result<Option<T>> {
        let read =
            |value| read(value).with_context(|| format!("{}{key} must be {what}", self.path));
        self.value(key).map(read).transpose()
    }

    fn text(&self, key: &str) -> Result<Option<&'a str>> {
        self.get(key, "text in quotes", |value| {
            value.as_str().filter(|text| !text.trim().is_empty())
        })
    }

    fn texts(&self, key: &str) -> Result<Vec<String>> {
        let read = |value: &DeValue<'_>| match value {
            DeValue::Array(items) => items.iter().map(|item| scalar(item.get_ref())).collect(),
            one => Some(vec![scalar(one)?]),
        };
        Ok(self.get(key, "a list of names", read)?.unwrap_or_default())
    }

    fn section(&self, key: &str) -> Result<Option<Section<'a>>> {
        let path = format!("{}{key}", self.path);
        let table = self.get(key, &format!("a section, [{path}]"), DeValue::as_table)?;
        Ok(table.map(|table| Section { path: format!("{path}."), table, folder: self.folder }))
    }

    /// The SQL file comes first.
    fn steps(&self, sql_key: &str, command_key: &str) -> Result<Vec<Step>> {
        let sql = self.text(sql_key)?.map(|path| Step::SqlFile(self.folder.join(path)));
        // TOML keeps a file's Windows line ends inside a text of several lines, and sh would too.
        let shell = |lines: &str| Step::Shell {
            line: lines.replace("\r\n", "\n"),
            folder: self.folder.to_owned(),
        };
        Ok(sql.into_iter().chain(self.text(command_key)?.map(shell)).collect())
    }

    /// Each value as text, by its key. Keys with dots, such as `public.orders`, need no quotes.
    fn values(&self, except: &str) -> Result<Vec<(String, String)>> {
        let mut values = Vec::new();
        for key in self.keys().filter(|key| *key != except) {
            if self.value(key).is_some_and(DeValue::is_table) {
                let inner = self.section(key)?.map(|inner| inner.values("")).transpose()?;
                values.extend(
                    inner.into_iter().flatten().map(|(rest, text)| (format!("{key}.{rest}"), text)),
                );
            } else {
                values.extend(
                    self.get(key, "text or a number", scalar)?.map(|text| (key.to_owned(), text)),
                );
            }
        }
        Ok(values)
    }

    fn budgets(&self) -> Result<Budgets> {
        let tables = self.section("tables")?.map(|tables| tables.values("")).transpose()?;
        let tables =
            tables.into_iter().flatten().map(|(name, limit)| (format!("table:{name}"), limit));
        let budget = |(name, limit): (String, String)| {
            let parsed = name.parse().and_then(|subject: Subject| {
                Limit::parse(&limit, subject.metric()).map(|limit| (subject, limit))
            });
            parsed.map_err(|error| anyhow!("{}{name}: {error}", self.path))
        };
        self.values("tables")?.into_iter().chain(tables).map(budget).collect()
    }

    /// Adds this section's shared keys to `plan`.
    fn shared(&self, mut plan: Plan) -> Result<Plan> {
        plan.setup.extend(self.steps("setup_sql", "setup")?);
        plan.fail_on.extend(self.texts("fail_on")?);
        plan.ignore.extend(self.texts("ignore")?);
        let all_databases = self.get("all_databases", "true or false", DeValue::as_bool)?;
        plan.choose_databases(self.texts("databases")?, all_databases);
        if let Some(settings) = self.section("settings")? {
            plan.settings.extend(settings.values("")?);
        }
        if let Some(budgets) = self.section("budgets")? {
            plan.budgets.extend(budgets.budgets()?);
        }
        Ok(plan)
    }

    fn workload(&self, name: &str, mut shared: Plan) -> Result<Plan> {
        self.allow(&WORKLOAD_KEYS)?;
        let mut work = self.steps("sql", "command")?;
        ensure!(
            work.len() < 2,
            "the workload {name} has both sql and command; move one to setup_sql or setup"
        );
        let baseline = match self.value("baseline") {
            Some(DeValue::Boolean(false)) => None,
            _ => Some(self.text("baseline")?.map_or(format!("{name}.wal.json"), str::to_owned)),
        };
        if baseline.is_none() {
            shared
                .budgets
                .retain(|_, limit| limit.is_some_and(|limit| !limit.bound.needs_baseline()));
        }
        let positive = |value| whole_number(value).filter(|&count| count > 0);
        Ok(Plan {
            name: Some(name.to_owned()),
            work: work.pop(),
            baseline: baseline.map(|path| self.folder.join(path)),
            operations: self.get("operations", "a whole number above 0", positive)?,
            ..self.shared(shared)?
        })
    }
}

fn whole_number(value: &DeValue<'_>) -> Option<u64> {
    value.as_integer()?.to_string().parse().ok()
}

fn scalar(value: &DeValue<'_>) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(number) => Some(number.to_string()),
        DeValue::Float(number) => Some(number.to_string()),
        DeValue::Boolean(on) => Some(if *on { "on" } else { "off" }.to_owned()),
        _ => None,
    }
}

impl Plan {
    /// A choice replaces the one before it.
    pub fn choose_databases(&mut self, databases: Vec<String>, all: Option<bool>) {
        if all.is_some() || !databases.is_empty() {
            (self.databases, self.all_databases) = (databases, all == Some(true));
        }
    }
}
