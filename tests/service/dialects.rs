//! Tables as courses, programs and laboratories write them.

use serde_json::{Value, json};

use crate::common::*;

const ROWS: [[&str; 3]; 4] = [["0.5", "10", "1.5"], ["1.75", "12", "-2.25"], ["3", "11", "1250.5"], ["4.25", "9", "7"]];

fn rows(line: impl Fn(usize, [&str; 3]) -> String) -> String {
    ROWS.into_iter().enumerate().map(|(number, row)| line(number, row) + "\n").collect()
}

#[test]
fn each_dialect_gives_the_same_numbers() {
    let server = Server::start();
    let joined = |separator: &str| rows(|_, row| row.join(separator));
    let (spaced, aligned) = (joined(" "), rows(|_, [x, y, z]| format!("{x:>9}{y:>6}{z:>8}")));
    let (plain, unnamed) = (["x", "y", "z"], ["column_1", "column_2", "column_3"]);
    let sites = rows(|number, row| format!("P{number};{}", row.join(";").replace('.', ",")));
    for (file, names) in [
        (format!("        x     y       z\n{aligned}"), plain),
        (aligned.clone(), unnamed),
        (format!("x y z\n{spaced}"), plain),
        (format!("x y z\n{}", spaced.replace('.', ",")), plain),
        (format!("x\ty\tz\n{}", rows(|number, row| row.join(["\t", "  ", " \t", "\t\t"][number]))), plain),
        (format!("x y z\n{}", joined("\t")), plain),
        (format!("\tx y z\n{}", rows(|_, row| format!("\t{}", row.join(" ")))), plain),
        (format!("x (m) y (m) z [ppm]\n{spaced}"), ["x (m)", "y (m)", "z [ppm]"]),
        (
            format!("Site name   x  y  Cu in ppm\n{}", rows(|_, row| format!("Old well   {}", row.join("  ")))),
            ["x", "y", "Cu in ppm"],
        ),
        (format!("Grades 2021\n3\nx\ny\nCu in ppm\n{spaced}"), ["x", "y", "Cu in ppm"]),
        (format!("\r\n3 4 1 1\r\nx      feet\r\ny      feet\r\nz      ppm\r\n{aligned}\x1a"), plain),
        (format!("Grades\n3\n1 x\n2 y\n3 z\n{}", spaced.replace("1250.5", "1.2505D+03")), ["1 x", "2 y", "3 z"]),
        (
            format!("site,2019-01,2019-02,2019-03\n{}", rows(|number, row| format!("W{number},{}", row.join(",")))),
            ["2019-01", "2019-02", "2019-03"],
        ),
        (format!("# x, y, z\n{spaced}"), plain),
        (format!("# made by a script\n# x y z\n{spaced}# the end\n"), plain),
        (format!("# x y z\n{}", joined(",")), plain),
        (rows(|number, row| format!("W{number},{}", row.join(","))), ["column_2", "column_3", "column_4"]),
        (
            rows(|number, row| format!("{} {}", ["Aue", "Brink", "Celle", "Dorf"][number], row.join(" "))),
            ["column_2", "column_3", "column_4"],
        ),
        (
            format!("site,2019,2020,2021\n{}", rows(|number, row| format!("W{number},{}", row.join(",")))),
            ["2019", "2020", "2021"],
        ),
        (format!("x,x,x_2\n{}", joined(",")), ["x", "x_3", "x_2"]),
        (format!("Projekt:;Aue;Stand:;Mai\n;;;\nProbe;x;y;z\n{sites}Summe;;;1256,75\n"), plain),
        (format!("Projekt:;Aue;Stand:;Mai\nProbe;x;y;z\n{sites};Mittelwert;10,5;314,2\n"), plain),
        (rows(|_, [x, y, z]| format!(r#"{{"x":{x},"y":{y},"tags":[1,2],"z":{z}}}"#)), plain),
        (format!("x,y,z\n{}", joined(",").replace("12", "１２")), plain),
    ] {
        println!("{file}");
        let found = server.columns(server.send_file("", file));
        for (column, name) in names.into_iter().enumerate() {
            assert_eq!(found[name], json!(ROWS.map(|row| row[column].parse::<f64>().unwrap())), "{name} of {found}");
        }
    }
    assert!(warns(&server.send_file("", "x,x\n1,2\n").json(201), "column_renamed"));
    assert!(warns(&server.send_file("", "x,z\n1,2\n3,(4)\n5,6\n").json(201), "column_is_text"));
    let failed = server.send_file("", "x,z\n1,#DIV/0!\n2,-inf\n3,4\n");
    assert_eq!(server.columns(failed)["z"], json!([null, null, 4.0]));
}

#[test]
fn one_column_of_text_is_no_table() {
    let server = Server::start();
    let problem = server.send_file("", "x:y:z\n1:2:3\n4:5:6\n").json(400);
    assert!(problem["detail"].as_str().unwrap().contains("`x:y:z`"), "{problem}");
    server.send_file("", "Dear colleague\nplease find the data attached\nwith kind regards\n").json(400);
    for (file, kind) in [
        ("time\n2025-01-01 12:00\n2025-01-02 13:00\n", "time"),
        ("z\n1,5\n2,25\n", "number"),
        ("day\n03/04/2025\n05/06/2025\n", "text"),
    ] {
        let columns = server.send_file("", file).json(201)["columns"].take();
        assert_eq!((columns.as_array().unwrap().len(), &columns[0]["type"]), (1, &json!(kind)), "{file}");
    }
}

#[test]
fn codes_far_from_the_rest_are_missing() {
    let server = Server::start();
    let read = |values: &[f64], query: &str| {
        let reply = server.post(&format!("/v1/datasets{query}"), &json!({"columns": {"z": values}}));
        (reply.json(201), numbers(&server.columns(reply)["z"]).iter().filter(|value| value.is_nan()).count())
    };
    let (grades, heights) = ([3.5, 0.2, 8.0, 1.1], [-3.0, 250.0, 1200.0, 2900.0, 40.0, 610.0, 75.0, 980.0]);
    for code in [
        -99.0,
        -999.0,
        -9999.0,
        -999.99,
        -99.9,
        -999.25,
        -32768.0,
        1e31,
        -1e30,
        1.70141e38,
        -3.4028235e38,
        (-999.9f32).into(),
    ] {
        let (reply, missing) = read(&[&grades[..], &[code; 6]].concat(), "");
        assert_eq!((missing, &reply["warnings"][0]["rows"]), (6, &json!([5, 6, 7, 8, 9, 10])), "{code}");
        assert!(reply["warnings"][0]["detail"].as_str().unwrap().starts_with("6 rows of `z`"));
    }
    assert_eq!(read(&[&heights[..], &[-9999.0, -99999.0]].concat(), "").1, 2);
    assert_eq!(read(&[10.0, 900.0, 2500.0, -999.0], "").1, 1);
    for real in [
        &[-1500.0, -999.0, -400.0, -90.0][..],
        &[-999.0, -950.0, -700.0, -90.0],
        &[-99.0, -91.5, -88.0, -90.2],
        &[-9.9, 0.5, 14.0, 22.0],
        &[-99.0, 1.0, 101.0, 201.0],
        &[1e31, 3e30, 8e29],
        &[1.0, 2.0, -998.0, 9999.0],
    ] {
        assert_eq!(read(real, "").1, 0, "{real:?}");
    }
    assert_eq!(read(&[1.0, 2.0, -9999.0], "?nodata=none").1, 0);
    for query in ["?nodata=miss&nodata=-1", "?nodata=MISS,-1"] {
        assert_eq!(server.columns(server.send_file(query, "x,z\n1,MISS\n2,-1\n3,4\n"))["z"], json!([null, null, 4.0]));
    }
    let inline = json!({"nodata": [0, "dry"], "columns": {"z": [0, "dry", 2]}});
    assert_eq!(server.columns(server.post("/v1/datasets", &inline))["z"], json!([null, null, 2.0]));
}

#[test]
fn points_that_may_set_off_thousands_are_not_guessed() {
    let server = Server::start();
    let file = "x;y;z\n181.072;333.611;1.022\n181.025;333.558;640\n";
    for file in [file.to_owned(), file.replace(';', "\t")] {
        let dataset = server.send_file("", &*file).json(201);
        assert!(warns(&dataset, "column_is_text"));
        server.try_fit(id(&dataset), json!({})).is_refused("/inputs/0", "decimal=comma");
        assert_eq!(server.columns(server.send_file("?decimal=comma", file))["z"], json!([1022.0, 640.0]));
    }
    for file in [file.replace(';', ","), file.replace("640", "640.5")] {
        assert_eq!(server.columns(server.send_file("", file))["z"][0], 1.022);
    }
}

#[test]
fn longitude_and_latitude_are_known_in_other_languages() {
    let server = Server::start();
    let fit = |names: [&str; 2], inputs: [&str; 2], latitude: f64| {
        let dataset = server.upload(
            &json!({names[0]: [8.0, 9.5, 11.0, 10.0], names[1]: [50.0, 53.0, 51.0, latitude], "z": [1, 3, 2, 4]}),
        );
        server.try_fit(&dataset, json!({"inputs": inputs, "kernel": {"type": "exponential", "variance": 1}}))
    };
    let english = fit(["lon", "lat"], ["lon", "lat"], 48.0).json(201);
    for names in [["Länge", "Breite"], ["longitud", "latitud"], ["geoLaenge", "geoBreite"], ["Долгота", "Широта"]]
    {
        let model = fit(names, names, 48.0).json(201);
        assert_eq!(
            [&model["spec"]["crs"], &model["spec"]["kernel"]],
            [&json!("EPSG:4326"), &english["spec"]["kernel"]]
        );
        assert!(warns(&model, "crs_inferred"));
        fit(names, [names[1], names[0]], 48.0).is_refused("/inputs", "reorder");
    }
    for (names, latitude) in [(["Länge", "Breite"], 480.0), (["Länge (cm)", "Breite (cm)"], 48.0)] {
        assert_eq!(fit(names, names, latitude).json(201)["spec"]["crs"], "none");
    }
}

#[test]
fn geojson_may_hold_lists_ids_and_the_times_of_gdal() {
    let server = Server::start();
    let feature = |id: &str, time: &str| json!({"type": "Feature", "id": id, "properties": {"tags": ["a", 1], "time": time}, "geometry": {"coordinates": [5, 50], "type": "Point"}});
    let features = [feature("007", "2020/01/31 12:00:00+01"), feature("8", "2020/01/31 12:00:00.500")];
    let lines = features.iter().map(Value::to_string).collect::<Vec<_>>().join("\n");
    for file in [json!({"type": "FeatureCollection", "features": features}).to_string(), lines] {
        let found = server.columns(server.send_file("", file));
        assert_eq!(found["time"], json!(["2020-01-31T11:00:00Z", "2020-01-31T12:00:00.5Z"]));
        assert_eq!(
            [&found["tags"][0], &found["id"], &found["lon"][1]],
            [&json!(r#"["a",1]"#), &json!(["007", "8"]), &json!(5.0)]
        );
    }
}
