//! Archives, workbooks and databases that are wrapped, damaged, or far larger than they look.

use std::io::{Cursor, Write};

use serde_json::json;

use crate::common::*;

const TABLE: &str = "x,z\n1,2.5\n3,4\n";

fn gzipped(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

fn zipped(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn ods(rows: &str) -> Vec<u8> {
    let content = format!(
        r#"<office:document-content><office:body><office:spreadsheet><table:table table:name="a">{rows}</table:table></office:spreadsheet></office:body></office:document-content>"#
    );
    zipped(&[
        ("mimetype", b"application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", b"<manifest/>"),
        ("content.xml", content.as_bytes()),
    ])
}

fn xlsx(rows: &str, shared: &str) -> Vec<u8> {
    let kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let related = |to: &str, target: &str| {
        format!(r#"<Relationships><Relationship Id="r" Type="{kind}/{to}" Target="{target}"/></Relationships>"#)
    };
    zipped(&[
        ("_rels/.rels", related("officeDocument", "xl/workbook.xml").as_bytes()),
        (
            "xl/workbook.xml",
            format!(r#"<workbook xmlns:r="{kind}"><sheets><sheet name="a" sheetId="1" r:id="r"/></sheets></workbook>"#)
                .as_bytes(),
        ),
        ("xl/_rels/workbook.xml.rels", related("worksheet", "sheet.xml").as_bytes()),
        ("xl/sharedStrings.xml", format!("<sst><si><t>{shared}</t></si></sst>").as_bytes()),
        ("xl/sheet.xml", format!("<worksheet><sheetData>{rows}</sheetData></worksheet>").as_bytes()),
    ])
}

/// `wells` is the statement that makes the layer of that name.
fn geopackage(wells: &str) -> Vec<u8> {
    let mut database = rusqlite::Connection::open_in_memory().unwrap();
    let contents = "CREATE TABLE gpkg_contents (table_name, data_type); INSERT INTO gpkg_contents VALUES ('we\"lls', 'attributes')";
    database.execute_batch(&format!("{contents}; {wells}")).unwrap();
    database.serialize(rusqlite::MAIN_DB).unwrap().to_vec()
}

#[test]
fn a_wrapped_table_is_the_table() {
    let server = Server::start();
    let (table, expected) = (TABLE.as_bytes(), json!({"x": [1.0, 3.0], "z": [2.5, 4.0]}));
    let two = zipped(&[("a/wells.csv", table), ("a/other.csv", b"q\n1\n")]);
    for (query, file) in [
        ("", gzipped(table)),
        ("", [gzipped(&table[..7]), gzipped(&table[7..])].concat()),
        ("", zipped(&[("README.txt", b"notes"), ("__MACOSX/._wells.csv", b"\0"), ("../../wells.csv", table)])),
        ("?layer=Wells", two.clone()),
    ] {
        assert_eq!(server.columns(server.send_file(query, file)), expected);
    }
    server.send_file("", two.clone()).is_refused("", "`wells`, `other`; choose one with `layer`");
    server.send_file("?layer=none", two).is_refused("", "no layer `none`");
    server.send_file("?sheet=a", table).is_refused("/sheet", "workbook");
    server.send_file("", gzipped(&gzipped(&gzipped(table)))).json(400);
}

#[test]
fn what_unpacks_past_the_limits_is_refused() {
    let server = Store::new().serve(&["--memory-limit", "256MiB"]);
    let megabyte = vec![b'0'; 1 << 20];
    let cell = r#"<table:table-cell table:number-columns-repeated="9000" office:value-type="float" office:value="1"/>"#;
    let header = "ncols 100000\nnrows 100000\nxllcorner 0\nyllcorner 0\ncellsize 1\n1 2\n";
    for file in [
        gzipped(&megabyte).repeat(1000),
        zipped(&[("wells.csv", &megabyte.repeat(150))]),
        ods(&format!(r#"<table:table-row table:number-rows-repeated="10000">{cell}</table:table-row>"#)),
        xlsx(&r#"<row><c t="s"><v>0</v></c></row>"#.repeat(20_000), &"a".repeat(30_000)),
        xlsx(
            &(1..20_000).map(|row| format!(r#"<row r="{row}"><c r="MAA{row}"><v>1</v></c></row>"#)).collect::<String>(),
            "",
        ),
        header.into(),
    ] {
        let problem = server.send_file("", file).json(422);
        assert!(problem["code"] == "limit_exceeded" || problem["code"] == "out_of_memory", "{problem}");
    }
    // Programs pad a sheet with empty rows and columns.
    let number = |value: u32| {
        format!(
            r#"<table:table-row><table:table-cell office:value-type="float" office:value="{value}"/></table:table-row>"#
        )
    };
    let padding = r#"<table:table-row table:number-rows-repeated="1000000"><table:table-cell table:number-columns-repeated="16000"/></table:table-row>"#;
    assert_eq!(
        server.columns(server.send_file("", ods(&(number(1) + &number(2) + padding))))["column_1"],
        json!([1.0, 2.0])
    );
}

#[test]
fn damage_is_refused_by_name() {
    let server = Server::start();
    let workbook = xlsx(r#"<row><c t="s"><v>0</v></c></row><row><c><v>1</v></c></row><row><c><v>2</v></c></row>"#, "z");
    let model = server.fit(&server.upload(&scattered(5)), json!({}));
    let request = server.request(reqwest::Method::POST, &format!("/v1/models/{}/predict?format=geotiff", id(&model)));
    let raster =
        request.json(&json!({"at": {"grid": {"bounds": [0, 0, 1, 1], "cell": 0.5}}})).send().unwrap().bytes().unwrap();
    for (file, kind) in [
        (gzipped(TABLE.as_bytes()), "gzip"),
        (zipped(&[("wells.csv", TABLE.as_bytes())]), "zip"),
        (workbook, "zip"),
        (raster.to_vec(), "GeoTIFF"),
        (geopackage(r#"CREATE TABLE "we""lls" AS SELECT 1 AS z"#), "GeoPackage"),
    ] {
        server.send_file("", file.clone()).json(201);
        let problem = server.send_file("", &file[..file.len() / 2]).json(400);
        assert!(problem["detail"].as_str().unwrap().contains(kind), "{problem}");
        for place in (4..file.len()).step_by(file.len().div_ceil(80)) {
            let mut damaged = file.clone();
            damaged[place] ^= 0x7f;
            assert!([201, 400, 422].contains(&server.send_file("", damaged).status), "{kind} at {place}");
        }
    }
}

#[test]
fn no_sql_of_a_geopackage_runs() {
    let server = Server::start();
    let endless = r#"CREATE VIEW "we""lls" AS WITH RECURSIVE n(z) AS (SELECT 1 UNION ALL SELECT z + 1 FROM n) SELECT max(z) FROM n"#;
    let problem = server.send_file("", geopackage(endless)).json(400);
    assert!(problem["detail"].as_str().unwrap().contains("no plain table"), "{problem}");
    let computed =
        r#"CREATE TABLE "we""lls" ("z"" FROM x; --", twice AS (2 * 21)); INSERT INTO "we""lls" VALUES (1.5)"#;
    assert_eq!(server.columns(server.send_file("", geopackage(computed))), json!({"z\" FROM x; --": [1.5]}));
}
