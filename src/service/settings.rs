//! What the operator chooses.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::builder::BoolishValueParser;
use clap::{Args, ValueEnum};

#[derive(Clone, Args)]
pub struct Settings {
    /// The address and port. Any but a loopback address needs keys.
    #[arg(long, env = "KRIGED_LISTEN", default_value = "127.0.0.1:8080")]
    pub listen: SocketAddr,
    /// A Postgres URL. Without one, the store is a SQLite file in the data folder.
    #[arg(long, env = "DATABASE_URL", hide_env_values = true)]
    pub database_url: Option<String>,
    /// Seconds for which Postgres may take to answer.
    #[arg(long, env = "KRIGED_DATABASE_TIMEOUT", default_value_t = 10)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=86_400))]
    pub database_timeout: u32,
    /// The folder of the embedded store, and of large replies while they are sent.
    #[arg(long, env = "KRIGED_DATA_DIR", default_value = "kriged-data")]
    pub data_dir: PathBuf,
    /// Bearer keys with full access, separated by commas.
    #[arg(long, env = "KRIGED_API_KEYS", value_delimiter = ',', hide_env_values = true)]
    pub api_keys: Vec<String>,
    /// Bearer keys that may read, predict, simulate and validate, but not store or delete.
    #[arg(long, env = "KRIGED_READ_ONLY_KEYS", value_delimiter = ',', hide_env_values = true)]
    pub read_only_keys: Vec<String>,
    /// Listen beyond loopback with no keys, open to all who can reach the port.
    #[arg(long, env = "KRIGED_ALLOW_UNAUTHENTICATED", value_parser = BoolishValueParser::new())]
    pub allow_unauthenticated: bool,
    /// With no keys: host names to answer to, beside `localhost` and IP addresses.
    #[arg(long, env = "KRIGED_ALLOWED_HOSTS", value_delimiter = ',')]
    pub allowed_hosts: Vec<String>,
    /// Web origins that may call the service, such as `https://maps.example.org`.
    #[arg(long, env = "KRIGED_CORS_ORIGINS", value_delimiter = ',')]
    pub cors_origins: Vec<String>,
    /// Such as 8GiB [default: 80% of the container's or the machine's memory]
    #[arg(long, env = "KRIGED_MEMORY_LIMIT")]
    pub memory_limit: Option<ByteSize>,
    /// Threads for one job [default: all cores]
    #[arg(long, env = "KRIGED_THREADS")]
    pub threads: Option<NonZeroUsize>,
    /// The largest request body, after decompression. It is at most an eighth of the memory limit.
    #[arg(long, env = "KRIGED_BODY_LIMIT", default_value = "512MiB")]
    pub body_limit: ByteSize,
    /// Open jobs beyond this many are refused with 429.
    #[arg(long, env = "KRIGED_QUEUE_LIMIT", default_value_t = 128)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub queue_limit: u32,
    /// Seconds for which one job may run.
    #[arg(long, env = "KRIGED_JOB_TIMEOUT", default_value_t = 6 * 3600)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub job_timeout: u32,
    /// Seconds for which a job's result and idempotency key are kept.
    #[arg(long, env = "KRIGED_RESULT_TTL", default_value_t = 24 * 3600)]
    pub result_ttl: u32,
    /// Seconds for which a client may stall while it sends or receives.
    #[arg(long, env = "KRIGED_CLIENT_TIMEOUT", default_value_t = 20)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub client_timeout: u32,
    /// Seconds for which running work may go on after a signal to stop. The rest goes back to the queue.
    #[arg(long, env = "KRIGED_DRAIN_TIMEOUT", default_value_t = 8)]
    pub drain_timeout: u32,
    /// What this replica does.
    #[arg(long, env = "KRIGED_ROLE", value_enum, default_value_t)]
    pub role: Role,
    /// RUST_LOG sets the level.
    #[arg(long, env = "KRIGED_LOG_FORMAT", value_enum, default_value_t)]
    pub log_format: LogFormat,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Role {
    /// Serve HTTP and work on jobs.
    #[default]
    All,
    /// Serve HTTP and answer short requests. Queue the rest.
    Api,
    /// Work on jobs. Serve only the probes and the metrics.
    Worker,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

impl Settings {
    pub fn thread_count(&self) -> usize {
        self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }
}
