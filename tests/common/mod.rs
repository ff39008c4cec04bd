//! A real server process on a store of its own: a schema in the Postgres at DATABASE_URL if that
//! is set, and otherwise a temporary folder.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor, Row};
use tempfile::TempDir;

pub struct Store {
    pub folder: TempDir,
    pub schema: String,
    postgres_url: Option<String>,
}

impl Store {
    pub fn new() -> Arc<Self> {
        Self::at(std::env::var("DATABASE_URL").ok().filter(|url| !url.is_empty()))
    }

    pub fn embedded() -> Arc<Self> {
        Self::at(None)
    }

    fn at(postgres_url: Option<String>) -> Arc<Self> {
        let schema = format!("test_{}", uuid::Uuid::now_v7().simple());
        let store = Self { folder: TempDir::new().unwrap(), schema, postgres_url };
        if store.is_postgres() {
            store.sql(&format!("CREATE SCHEMA {}", store.schema));
        }
        Arc::new(store)
    }

    pub fn is_postgres(&self) -> bool {
        self.postgres_url.is_some()
    }

    /// Runs as one transaction. Gives the first value of the first row, if there is one.
    pub fn sql(&self, statements: &str) -> Option<i64> {
        macro_rules! run {
            ($options:expr, $script:expr) => {{
                let mut connection = $options.connect().await.unwrap();
                let rows = connection.fetch_all(AssertSqlSafe($script)).await.unwrap();
                connection.close().await.unwrap();
                rows.first().map(|row| row.get(0))
            }};
        }
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            match &self.postgres_url {
                // A pooler takes neither setting at start-up.
                Some(url) => run!(
                    url.parse::<PgConnectOptions>().unwrap().extra_float_digits(None),
                    format!("BEGIN; SET LOCAL search_path = {}; {statements}; COMMIT", self.schema)
                ),
                None => run!(
                    SqliteConnectOptions::new()
                        .filename(self.folder.path().join("kriged.sqlite"))
                        .create_if_missing(true),
                    format!("BEGIN; {statements}; COMMIT")
                ),
            }
        })
    }

    /// A store with the first so many migrations and these rows, as a release left it.
    pub fn of_release(migrations: usize, rows: &str) -> Arc<Self> {
        let store = Self::new();
        let (engine, bytes) = if store.is_postgres() { ("postgres", "BYTEA") } else { ("sqlite", "BLOB") };
        let all = kriged::store::migrator(engine);
        let mut script = format!(
            "CREATE TABLE _sqlx_migrations (version BIGINT PRIMARY KEY, description TEXT, installed_on TIMESTAMP,
                                            success BOOLEAN, checksum {bytes}, execution_time BIGINT);"
        );
        for migration in all.iter().take(migrations) {
            let checksum: String = migration.checksum.iter().map(|byte| format!("{byte:02x}")).collect();
            let (sql, version) = (migration.sql.as_str(), migration.version);
            script +=
                &format!("{sql} INSERT INTO _sqlx_migrations VALUES ({version}, '', NULL, TRUE, X'{checksum}', 0);");
        }
        script += rows;
        store.sql(&if store.is_postgres() { script.replace("X'", "'\\x") } else { script });
        store
    }

    /// The same database, by way of this store's schema.
    pub fn within_schema(&self, url: &str) -> String {
        format!("{url}{}options=-c%20search_path%3D{}", if url.contains('?') { '&' } else { '?' }, self.schema)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kriged"));
        std::env::vars()
            .filter(|(name, _)| name.starts_with("KRIGED_"))
            .for_each(|(name, _)| _ = command.env_remove(name));
        command.args(arguments).env("KRIGED_LISTEN", "127.0.0.1:0").env("KRIGED_DATA_DIR", self.folder.path());
        let url = self.postgres_url.as_ref().map(|url| self.within_schema(url));
        command.env("DATABASE_URL", url.unwrap_or_default()).env_remove("RUST_LOG");
        command
    }

    pub fn serve(self: &Arc<Self>, arguments: &[&str]) -> Server {
        self.launch(self.command(arguments))
    }

    pub fn launch(self: &Arc<Self>, mut command: Command) -> Server {
        let mut process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let (log, lines) =
            (Arc::new(Mutex::new(String::new())), BufReader::new(process.stderr.take().unwrap()).lines());
        let shared = log.clone();
        std::thread::spawn(move || {
            lines.map_while(Result::ok).for_each(|line| shared.lock().unwrap().push_str(&(line + "\n")))
        });
        let client = Client::builder().no_proxy().timeout(Duration::from_secs(600)).build().unwrap();
        let mut server = Server { url: String::new(), process, client, log, store: self.clone() };
        server.url = eventually("the server listens", || {
            assert!(server.process.try_wait().unwrap().is_none(), "the server ended: {}", server.log());
            Some(server.log().split_once("listening on ")?.1.split([' ', '"', '\n']).next()?.to_owned())
        });
        server
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if self.postgres_url.is_some() && !std::thread::panicking() {
            self.sql(&format!("DROP SCHEMA {} CASCADE", self.schema));
        }
    }
}

/// Dropping it is `kill -9`.
pub struct Server {
    pub url: String,
    pub process: Child,
    pub store: Arc<Store>,
    client: Client,
    log: Arc<Mutex<String>>,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

pub fn send(request: RequestBuilder) -> Reply {
    let response = request.send().unwrap();
    Reply { status: response.status().as_u16(), headers: response.headers().clone(), text: response.text().unwrap() }
}

pub fn with_form(request: RequestBuilder, fields: &[(&str, &str)]) -> RequestBuilder {
    let part = |(name, value): &(&str, &str)| {
        format!("--b\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
    };
    let body = fields.iter().map(part).collect::<String>() + "--b--\r\n";
    request.header("content-type", "multipart/form-data; boundary=b").body(body)
}

impl Reply {
    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{:.600}", self.text);
        assert_eq!(
            self.headers["content-type"],
            if status >= 400 { "application/problem+json" } else { "application/json" }
        );
        serde_json::from_str(&self.text).unwrap()
    }

    #[track_caller]
    pub fn is_refused(&self, pointer: &str, words: &str) {
        let problem = self.json(422);
        assert_eq!(problem["errors"][0]["pointer"], pointer, "{problem}");
        assert!(problem["detail"].as_str().unwrap().contains(words), "{problem} does not mention {words}");
    }
}

impl Server {
    pub fn start() -> Self {
        Store::new().serve(&[])
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    /// The value of one series at `/metrics`.
    pub fn gauge(&self, series: &str) -> f64 {
        self.get("/metrics").text.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok()).unwrap()
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    pub fn get(&self, path: &str) -> Reply {
        send(self.request(Method::GET, path).header("prefer", "wait=500"))
    }

    pub fn delete(&self, path: &str) -> Reply {
        send(self.request(Method::DELETE, path))
    }

    pub fn post(&self, path: &str, body: &Value) -> Reply {
        send(self.request(Method::POST, path).header("prefer", "wait=500").json(body))
    }

    /// Gives the job's path.
    pub fn enqueue(&self, path: &str, body: &Value) -> String {
        let reply = send(self.request(Method::POST, path).header("prefer", "respond-async").json(body));
        let job = format!("/v1/jobs/{}", id(&reply.json(202)));
        assert_eq!(reply.headers["location"], job);
        job
    }

    #[track_caller]
    pub fn upload(&self, columns: &Value) -> String {
        id(&self.post("/v1/datasets", &json!({"columns": columns})).json(201)).into()
    }

    pub fn send_file(&self, query: &str, file: impl Into<Vec<u8>>) -> Reply {
        send(self.request(Method::POST, &format!("/v1/datasets{query}")).body(file.into()))
    }

    /// Of the dataset that an upload has stored.
    #[track_caller]
    pub fn columns(&self, upload: Reply) -> Value {
        self.get(&format!("/v1/datasets/{}/data", id(&upload.json(201)))).json(200)["columns"].take()
    }

    /// The features of a prediction as GeoJSON.
    #[track_caller]
    pub fn features(&self, model: &Value, body: Value) -> Vec<Value> {
        let reply = self.try_ask(model, "predict?format=geojson", body);
        assert_eq!(reply.status, 200, "{}", reply.text);
        serde_json::from_value(serde_json::from_str::<Value>(&reply.text).unwrap()["features"].take()).unwrap()
    }

    pub fn try_fit(&self, dataset: &str, changes: Value) -> Reply {
        self.post("/v1/models", &spec(dataset, changes))
    }

    #[track_caller]
    pub fn fit(&self, dataset: &str, changes: Value) -> Value {
        self.try_fit(dataset, changes).json(201)
    }

    pub fn try_ask(&self, model: &Value, operation: &str, body: Value) -> Reply {
        self.post(&format!("/v1/models/{}/{operation}", id(model)), &body)
    }

    #[track_caller]
    pub fn ask(&self, model: &Value, operation: &str, body: Value) -> Value {
        self.try_ask(model, operation, body).json(200)
    }
}

/// A model of `z` on `x` and `y` with fixed parameters. A null in `changes` leaves a field out.
pub fn spec(dataset: &str, changes: Value) -> Value {
    let kernel = json!({"type": "exponential", "variance": 1, "length_scale": 0.3});
    let mut spec =
        json!({"dataset": dataset, "inputs": ["x", "y"], "target": "z", "kernel": kernel, "noise": {"variance": 0.05}});
    spec.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    spec.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    spec
}

/// Scattered over the unit square: a wave around 5, with noise of variance 0.01.
pub fn scattered(rows: usize) -> Value {
    use kriged::gp::math::random;
    use rand::RngExt;
    let mut stream = random::stream(1, 0);
    let [x, y]: [Vec<f64>; 2] = [(); 2].map(|()| (0..rows).map(|_| stream.random()).collect());
    let z: Vec<f64> = x
        .iter()
        .zip(&y)
        .map(|(x, y)| 5.0 + (6.0 * x).sin() * (4.0 * y).cos() + 0.1 * random::normal(&mut stream))
        .collect();
    json!({"x": x, "y": y, "z": z})
}

/// Runs the work for each item on a thread of its own.
pub fn at_once<T: Send, R: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.into_iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

pub fn rectangle([west, south, east, north]: [f64; 4]) -> Value {
    json!({"type": "Polygon", "coordinates": [[[west, south], [east, south], [east, north], [west, north], [west, south]]]})
}

pub fn id(resource: &Value) -> &str {
    resource["id"].as_str().unwrap()
}

/// Flattened, with NaN for null.
pub fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        Value::Null => vec![f64::NAN],
        number => vec![number.as_f64().unwrap()],
    }
}

/// The tolerance is relative above 1, and absolute below.
#[track_caller]
pub fn assert_near(found: &Value, expected: &Value, tolerance: f64) {
    let (a, b) = (numbers(found), numbers(expected));
    let agree = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs().max(1.0) || (a.is_nan() && b.is_nan());
    assert!(
        !expected.is_null() && a.len() == b.len() && a.iter().zip(&b).all(agree),
        "{:.500} is not within {tolerance} of {:.500}",
        found.to_string(),
        expected.to_string()
    );
}

pub fn warns(reply: &Value, code: &str) -> bool {
    reply["warnings"].as_array().unwrap().iter().any(|warning| warning["code"] == code)
}

/// The deadline only turns a hang into a failure.
#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(240);
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(Instant::now() < deadline, "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Standard normal draws.
pub fn normals(count: usize, seed: u64) -> Vec<f64> {
    use kriged::gp::math::random;
    let mut stream = random::stream(seed, 0);
    (0..count).map(|_| random::normal(&mut stream)).collect()
}

impl Server {
    /// A model of `z` from all other columns, with nothing said but the changes.
    pub fn try_default(&self, columns: &Value, changes: Value) -> Reply {
        let inputs: Vec<&String> = columns.as_object().unwrap().keys().filter(|name| *name != "z").collect();
        let mut spec = json!({"dataset": {"columns": columns}, "inputs": inputs, "target": "z"});
        spec.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        self.post("/v1/models", &spec)
    }

    pub fn default_model(&self, columns: &Value, changes: Value) -> Value {
        self.try_default(columns, changes).json(201)
    }
}

/// `scattered`'s places, with a value from a smooth field of about unit size and a standard normal error.
pub fn field(rows: usize, value: impl Fn(f64, f64, f64) -> f64) -> Value {
    let (places, errors) = (scattered(rows), normals(rows, 7));
    let [x, y] = ["x", "y"].map(|name| numbers(&places[name]));
    let z: Vec<f64> = (0..rows).map(|row| value(waves(x[row], y[row]), errors[row], x[row])).collect();
    json!({"x": x, "y": y, "z": z})
}

pub fn waves(x: f64, y: f64) -> f64 {
    (7.0 * x).sin() + (5.0 * y + 2.0 * x).cos()
}

/// The first of each month, from January 2000.
pub fn months(count: usize) -> Vec<String> {
    (0..count).map(|month| format!("{}-{:02}-01", 2000 + month / 12, month % 12 + 1)).collect()
}
