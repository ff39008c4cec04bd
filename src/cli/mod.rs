//! The command line. It is part of the library, where its futures are compiled once.

mod demo;

use std::io::IsTerminal;
use std::time::Duration;

use crate::http::{self, Access};
use crate::service::{LogFormat, Service, Settings};
use anyhow::Context;
use clap::{Parser, Subcommand};
use tracing_subscriber::EnvFilter;

/// Serves Gaussian-process regression and kriging over HTTP.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Subcommand)]
enum Command {
    /// Serve with a synthetic glacier survey and a seasonal time series already fitted
    Demo(Settings),
}

pub fn main() -> anyhow::Result<()> {
    let Arguments { command, settings } = Arguments::parse();
    let (settings, is_demo) = command.map_or((settings, false), |Command::Demo(settings)| (settings, true));
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info,sqlx=warn".into());
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_ansi(std::io::stderr().is_terminal())
        .with_writer(std::io::stderr);
    match settings.log_format {
        LogFormat::Text => logs.with_target(false).init(),
        LogFormat::Json => logs.json().init(),
    }
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(run(settings, is_demo));
    // Cancelled work stops at its next tile, and nothing depends on it any more.
    runtime.shutdown_timeout(Duration::from_millis(200));
    outcome
}

async fn run(settings: Settings, is_demo: bool) -> anyhow::Result<()> {
    let access = Access::new(&settings)?;
    let listener = tokio::net::TcpListener::bind(settings.listen)
        .await
        .with_context(|| format!("cannot listen on {}", settings.listen))?;
    let service = Service::start(settings).await.context("cannot open the store")?;
    if is_demo {
        demo::prepare(&service).await?;
        let url = format!("http://{}", listener.local_addr()?);
        println!(
            "A map:         {url}/#/models/glacier\nA time series: {url}/#/models/season\nThe API:       {url}/docs/"
        );
    }
    let router = http::router(service.clone(), access)?;
    let (stopping, signal) = (service.stopping.clone(), stop_signal()?);
    tokio::spawn(async move {
        signal.await;
        tracing::info!("stopping");
        stopping.cancel();
    });
    tracing::info!(
        store = service.store.engine(),
        algebra = crate::gp::math::linalg::BACKEND,
        "listening on http://{}",
        listener.local_addr()?
    );
    http::serve(listener, router, &service).await;
    Ok(())
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    Ok(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = tokio::signal::ctrl_c() => {} }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
