//! `kriged demo`.

use crate::common::*;

#[test]
fn the_demo_fits_its_two_models_once() {
    let store = Store::new();
    let models = |server: Server| {
        assert_eq!(server.get("/v1/models/glacier/tiles/5/12/7.png").status, 200);
        ["glacier", "season"].map(|name| server.get(&format!("/v1/models/{name}")).json(200)["id"].take())
    };
    assert_eq!(models(store.serve(&["demo"])), models(store.serve(&["demo"])));
    assert_eq!(store.sql("SELECT count(*) FROM models"), Some(2));
    assert_eq!(store.sql("SELECT count(*) FROM datasets"), Some(2));
}
