//! The replies that were paid for, in an SQLite file. Each is committed as it arrives, so a kill loses none.

use super::messages::Reply;
use anyhow::{Result, bail};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

/// "tomc" in ASCII. It tells our files from other databases.
const APPLICATION: i32 = 0x746f_6d63;
const VERSION: i32 = 1;

pub struct Cache(Mutex<Connection>);

impl Cache {
    pub fn open(path: &Path) -> Result<Self> {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let mut connection = Connection::open(path)?;
        // Several runs may share the file.
        connection.busy_timeout(Duration::from_secs(30))?;
        let setup = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let number = |query| setup.query_row(query, [], |row| row.get::<_, i32>(0));
        match (
            number("PRAGMA application_id")?,
            number("PRAGMA user_version")?,
        ) {
            (APPLICATION, VERSION) => {}
            (APPLICATION, version) => bail!("its format, version {version}, needs a newer tomc"),
            _ if number("SELECT count(*) FROM sqlite_master")? > 0 => {
                bail!("it is another program's database")
            }
            _ => setup.execute_batch(&format!(
                "PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {VERSION};
                 CREATE TABLE replies (request TEXT PRIMARY KEY, reply TEXT NOT NULL);"
            ))?,
        }
        setup.commit()?;
        Ok(Self(Mutex::new(connection)))
    }

    /// `request` is the digest of the endpoint and the whole request.
    pub fn get(&self, request: &str) -> Result<Option<Reply>> {
        let connection = self.0.lock().expect("no worker panics");
        let reply = connection.query_row(
            "SELECT reply FROM replies WHERE request = ?",
            [request],
            |row| row.get::<_, String>(0),
        );
        Ok(reply
            .optional()?
            .map(|reply| serde_json::from_str(&reply))
            .transpose()?)
    }

    pub fn put(&self, request: &str, reply: &Reply) -> Result<()> {
        let connection = self.0.lock().expect("no worker panics");
        connection.execute(
            "INSERT OR REPLACE INTO replies VALUES (?, ?)",
            [request, &serde_json::to_string(reply)?],
        )?;
        Ok(())
    }
}
