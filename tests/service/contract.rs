//! The published description, and the layering of the code.

use std::path::Path;

use crate::common::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn openapi_yaml_is_what_the_server_describes() {
    let served = Server::start().get("/openapi.yaml").text;
    let committed = std::fs::read_to_string(Path::new(ROOT).join("openapi.yaml")).unwrap();
    assert!(served == committed, "with a server running: curl -so openapi.yaml localhost:8080/openapi.yaml");
}

#[test]
fn dependencies_point_one_way() {
    let forbidden: [(&str, &[&str]); 7] = [
        ("gp", &["geo", "formats", "wire", "ops", "store", "service", "http", "serde", "tokio", "axum", "sqlx"]),
        ("geo", &["formats", "wire", "ops", "store", "service", "http", "tokio", "axum", "sqlx"]),
        ("formats", &["wire", "ops", "store", "service", "http", "tokio", "axum", "sqlx"]),
        ("wire", &["ops", "store", "service", "crate::http", "tokio", "axum", "sqlx"]),
        ("ops", &["store", "service", "http", "tokio", "axum", "sqlx"]),
        ("store", &["ops", "service", "http", "axum"]),
        ("service", &["http", "axum", "sqlx"]),
    ];
    for (layer, names) in forbidden {
        let mut paths = vec![Path::new(ROOT).join("src").join(layer)];
        while let Some(path) = paths.pop() {
            if path.is_dir() {
                paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
                continue;
            }
            let source = std::fs::read_to_string(&path).unwrap();
            for name in names {
                let is_used = [format!("crate::{name}"), format!(" {name}::"), format!("[{name}::")]
                    .iter()
                    .any(|usage| source.contains(usage));
                assert!(!is_used, "{} uses {name}", path.display());
            }
        }
    }
}
